// SPDX-License-Identifier: GPL-2.0-or-later
// The script of the page that compares two recordings.
/* global Flame, Fragment, StackTree, addToLegend, byId, element, formatChange, formatWeight, onActivation,
   readPacked, showWarnings, start */

/**
 * @typedef {Record<string, number> & {symbol: string, within_noise: boolean}} Change As `diff --json` has it.
 * @typedef {{subject: string, summary: string, warnings: string[], rows: Change[]}} ChangeFacts
 */

/** @param {Flame} flame @param {Change[]} changes */
function showChanges(flame, changes) {
	const { unit } = flame.weights;
	const { matches } = flame;
	const found = new Set(flame.tree.labels.filter((_, i) => matches && matches[i]).map(({ name }) => name));

	byId('hot', HTMLElement).replaceChildren(...changes.filter(({ symbol }) => !flame.matches || found.has(symbol))
		.map(change => {
			const [before, after] = ['before', 'after'].map(side =>
				change[`${side}_ns`] || change[`${side}_count`] || 0);
			const row = element('tr');

			row.title = change.symbol;
			row.append(element('td', formatWeight(before, unit)), element('td', formatWeight(after, unit)),
				change.within_noise ? element('td', 'noise', 'quiet') :
					element('td', formatChange(before, after, unit), after > before ? 'worse' : 'better'),
				element('td', change.symbol));
			onActivation(row, () => flame.mark(flame.tree.labels.map(({ name }) => name === change.symbol)));
			return row;
		}));
}

start(async () => {
	/** @type {ChangeFacts} */
	const facts = JSON.parse(byId('facts', Element).textContent || '');
	const packed = await readPacked();
	const tree = new StackTree(packed);
	/** @type {Flame} */
	const flame = new Flame(tree, {
		width: () => byId('graph', HTMLElement).clientWidth,
		setHeight: height => byId('picture', Element).setAttribute('height', `${height}`),
		onSearch: () => showChanges(flame, facts.rows),
		onChange: () => fragment.save(),
	});
	/** @type {Fragment} */
	const fragment = new Fragment(() => flame.describeView(), view => flame.restoreView(view));

	byId('subject', HTMLElement).textContent = facts.subject;
	byId('summary', HTMLElement).textContent = facts.summary;
	showWarnings(facts.warnings);
	addToLegend('kinds', 'more', { class: 'more3' });
	addToLegend('kinds', 'less', { class: 'less3' });
	addToLegend('kinds', 'within noise', { class: 'same' });
	byId('kinds', HTMLElement).append(element('span', 'A stack is as wide as the larger of its two weights'));
	flame.show(tree.readWeights(packed));
	fragment.restore();
});
