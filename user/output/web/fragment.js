// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the view in the URL's fragment, so that it outlasts Back and can be sent as a link.
/* exported Fragment, indexesFrom, spanFrom, textOfIndexes, textOfSpan */

/** Browsers allow a page only so many changes of its address a second. */
const FRAGMENT_DELAY_MS = 100;

class Fragment {
	/**
	 * @param {() => Record<string, string>} describe An empty value is the default.
	 * @param {(view: URLSearchParams) => void} restore Anybody may have written the values.
	 */
	constructor(describe, restore) {
		this.describe = describe;
		this.shown = location.hash;
		this.restore = () => {
			this.shown = location.hash;
			restore(new URLSearchParams(location.hash.slice(1)));
		};
		this.isDue = false;
		window.addEventListener('hashchange', this.restore);
		// After Back, a browser puts its own idea of the controls' values into them.
		window.addEventListener('pageshow', () => setTimeout(() => this.isDue || this.restore()));
	}

	save() {
		if (this.isDue)
			return;
		this.isDue = true;
		setTimeout(() => {
			const text = new URLSearchParams(Object.entries(this.describe()).filter(([, value]) => value)).toString();

			this.isDue = false;
			// A link that has just been followed is yet to be shown.
			if (location.hash !== this.shown || text === location.hash.slice(1))
				return;
			history.replaceState(null, '', `#${text}`);
			this.shown = location.hash;
		}, FRAGMENT_DELAY_MS);
	}
}

/** @param {?Span} span */
function textOfSpan(span) {
	return span ? `${Math.round(span.from)}_${Math.round(span.to)}` : '';
}

/** @param {?string} text @returns {?Span} */
function spanFrom(text) {
	const [from, to] = (text || '').split('_').map(Number);

	return from >= 0 && from < to && Number.isFinite(to) ? { from, to } : null;
}

/**
 * As runs, such as 3-9_12.
 * @param {Iterable<number>} indexes
 */
function textOfIndexes(indexes) {
	const all = new Set(indexes);

	return [...all].filter(first => !all.has(first - 1)).map(first => {
		let last = first;

		while (all.has(last + 1))
			last++;
		return last > first ? `${first}-${last}` : `${first}`;
	}).join('_');
}

/** @param {?string} text @param {number} count Of all that there are. */
function indexesFrom(text, count) {
	return (text ? text.split('_') : []).flatMap(run => {
		const ends = run.split('-').map(Number);
		const [first, last] = [ends[0], ends[ends.length - 1]];

		return Number.isInteger(first) && Number.isInteger(last) && first <= last && last < count ?
			Array.from({ length: last - first + 1 }, (_, i) => first + i) : [];
	});
}
