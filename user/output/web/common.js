// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers as text, elements and the tooltip. The scripts of a page are joined into one scope.
// Names are untrusted: they reach the document only as textContent or title, never as markup.
/* exported Unit, byId, element, svgElement, clamp, formatNumber, formatCount, formatDuration,
   formatPercent, formatWeight, formatChange, onActivation, showTip, hideTip, start */
'use strict';

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function byId(id, type) {
	const found = document.getElementById(id);

	if (!(found instanceof type))
		throw new Error(`the element "${id}" is missing`);
	return found;
}

/**
 * An HTML element, also inside an SVG document.
 * @param {string} tag
 */
function element(tag, text = '', className = '') {
	const made = document.createElementNS('http://www.w3.org/1999/xhtml', tag);

	made.textContent = text;
	made.className = className;
	return made;
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
function svgElement(tag, attributes) {
	const made = document.createElementNS('http://www.w3.org/2000/svg', tag);

	for (const name in attributes)
		made.setAttribute(name, String(attributes[name]));
	return made;
}

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
	return Math.max(low, Math.min(high, value));
}

/** @param {number} number */
function formatNumber(number) {
	return number.toLocaleString('en-US');
}

/** @param {number} count @param {string} noun */
function formatCount(count, noun, plural = `${noun}s`) {
	return `${formatNumber(count)} ${count === 1 ? noun : plural}`;
}

/**
 * With three digits, or with enough to show a difference of `step`.
 * @param {number} ns
 */
function formatDuration(ns, step = 0) {
	const rounded = Math.max(Number(ns.toPrecision(3)), 1);
	const power = clamp(Math.floor(Math.log10(rounded) / 3), 0, 3);
	const unit = 1000 ** power;
	const least = step ? step / unit : rounded / unit / 100;
	const decimals = power ? clamp(-Math.floor(Math.log10(least)), 0, 9) : 0;

	return ns ? `${(ns / unit).toFixed(decimals)} ${['ns', 'µs', 'ms', 's'][power]}` : '0';
}

/** @param {number} part @param {number} all */
function formatPercent(part, all) {
	return `${(all ? 100 * part / all : 0).toFixed(1)}%`;
}

/** What weights count, as enum measure_unit has it. */
const Unit = { SAMPLES: 0, TIME: 1, EVENTS: 2 };

/** @param {number} weight @param {number} unit */
function formatWeight(weight, unit) {
	if (unit === Unit.TIME)
		return formatDuration(weight);
	return formatCount(weight, unit === Unit.EVENTS ? 'event' : 'sample');
}

/** @param {number} before @param {number} after @param {number} unit */
function formatChange(before, after, unit) {
	return `${after < before ? '−' : '+'}${formatWeight(Math.abs(after - before), unit)}`;
}

/**
 * Lets a row be clicked, or reached by Tab and the arrows and chosen by Enter.
 * @param {HTMLElement} row
 * @param {() => void} action
 */
function onActivation(row, action) {
	row.tabIndex = 0;
	row.addEventListener('click', action);
	row.addEventListener('keydown', event => {
		const next = event.key === 'ArrowDown' ? row.nextElementSibling :
			event.key === 'ArrowUp' ? row.previousElementSibling : null;

		if (next instanceof HTMLElement)
			next.focus();
		else if (event.key === 'Enter' || event.key === ' ')
			action();
		else
			return;
		event.preventDefault();
	});
}

/** @param {{clientX: number, clientY: number}} event @param {string} heading @param {string[]} lines */
function showTip(event, heading, lines) {
	const tip = byId('tip', HTMLElement);
	const gap = 14;

	tip.replaceChildren(element('b', heading), ...lines.map(line => element('div', line)));
	tip.hidden = false;

	const room = document.documentElement.clientWidth - tip.offsetWidth - gap;
	const fitsBelow = event.clientY + gap + tip.offsetHeight < window.innerHeight;
	const top = window.scrollY + event.clientY + (fitsBelow ? gap : -gap - tip.offsetHeight);

	tip.style.left = `${window.scrollX + clamp(event.clientX + gap, 0, room)}px`;
	tip.style.top = `${Math.max(top, 0)}px`;
}

function hideTip() {
	byId('tip', HTMLElement).hidden = true;
}

/**
 * Runs a page, and shows its failure in place of the summary.
 * @param {() => Promise<void>} main
 */
function start(main) {
	main().then(() => document.documentElement.classList.add('ready'), error => {
		byId('summary', Element).textContent =
			`Cannot read this file (${error.message}); it is damaged, or the browser is too old.`;
		throw error;
	});
}
