// SPDX-License-Identifier: GPL-2.0-or-later
// What both HTML pages have at their top.
/* global byId, element, formatCount, svgElement */
/* exported addToLegend, showWarnings */

/** @param {string[]} warnings */
function showWarnings(warnings) {
	const details = byId('warnings', HTMLElement);

	details.hidden = !warnings.length;
	details.children[0].textContent = formatCount(warnings.length, 'warning');
	details.append(...warnings.map(warning => element('div', warning)));
}

/** @param {string} id @param {string} words @param {Record<string, string>} look */
function addToLegend(id, words, look) {
	const entry = element('span', words);
	const swatch = svgElement('svg', {});

	swatch.append(svgElement('rect', { width: 10, height: 10, rx: 2, ...look }));
	entry.prepend(swatch);
	byId(id, HTMLElement).append(entry);
}
