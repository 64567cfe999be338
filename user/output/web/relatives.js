// SPDX-License-Identifier: GPL-2.0-or-later
// The callers and callees of the function that is chosen in the table.
/* global byId, element, formatPercent, formatWeight, onActivation */
/* exported showRelatives */

const RELATIVES_SHOWN = 8;

/**
 * By label, heaviest first. A call of the function by itself is in neither.
 * @param {Flame} flame
 * @param {number} chosen
 */
function findRelatives({ tree, weights }, chosen) {
	/** @type {Map<number, number>[]} */
	const [callers, callees] = [new Map(), new Map()];

	for (let node = 1; node < tree.size; node++) {
		const [own, above] = [tree.label[node], tree.label[tree.parent[node]]];
		const [sums, other] = own === chosen ? [callers, above] : [callees, own];

		if (own !== above && (own === chosen || above === chosen) && weights.total[node])
			sums.set(other, (sums.get(other) || 0) + weights.total[node]);
	}
	return [callers, callees].map(sums => [...sums].sort((a, b) => b[1] - a[1]));
}

/** @param {Flame} flame @param {number} chosen A label, or -1. @param {(label: number) => void} choose */
function showRelatives(flame, chosen, choose) {
	const { total, unit } = flame.weights;
	const panel = byId('relatives', HTMLElement);

	panel.hidden = chosen < 0;
	if (chosen < 0)
		return;
	byId('relative', HTMLElement).textContent = flame.tree.labels[chosen].name;
	findRelatives(flame, chosen).forEach((relatives, side) => {
		const rows = relatives.slice(0, RELATIVES_SHOWN).map(([label, weight]) => {
			const { name, kind } = flame.tree.labels[label];
			const row = element('li', `${formatPercent(weight, total[0]).padStart(6)}  ${name}`);

			row.title = `${name}\n${formatWeight(weight, unit)}`;
			if (kind !== 'thread')
				onActivation(row, () => choose(label));
			return row;
		});
		const left = relatives.length - RELATIVES_SHOWN;

		if (left > 0 || !rows.length)
			rows.push(element('li', left > 0 ? `        and ${left} more` : '        none', 'quiet'));
		byId(side ? 'callees' : 'callers', HTMLElement).replaceChildren(...rows);
	});
}
