// SPDX-License-Identifier: GPL-2.0-or-later
// The hottest functions of what the flame graph shows.
/* global byId, element, formatCount, formatPercent, formatWeight, onActivation, showRelatives */
/* exported FunctionTable */

const TABLE_ROWS = 200;

class FunctionTable {
	/** @param {Flame} flame */
	constructor(flame) {
		this.flame = flame;
		/** @type {'self' | 'total'} */
		this.order = 'self';
		/**
		 * By label: what the search found, or null.
		 * @type {?boolean[]}
		 */
		this.found = null;
		/** The label whose row was clicked. */
		this.marked = -1;
		for (const order of /** @type {const} */ (['self', 'total'])) {
			byId(`by-${order}`, HTMLElement).addEventListener('click', () => {
				this.order = order;
				this.draw();
				flame.draw();
			});
		}
	}

	followSearch() {
		this.found = this.flame.matches;
		this.marked = -1;
		this.draw();
	}

	/** @param {number} label Or -1. */
	choose(label) {
		const { flame } = this;
		const matches = label < 0 ? this.found : flame.tree.labels.map((_, i) => i === label);
		const hadFocus = byId('functions', HTMLElement).contains(document.activeElement);

		this.marked = label;
		if (label >= 0 && matches && !flame.tree.weightWith(flame.weights, matches, flame.zoomed))
			flame.zoomed = 0;
		flame.mark(matches);
		this.draw();

		const row = document.querySelector('#hot .chosen') || document.querySelector('#hot tr');

		if (hadFocus && row instanceof HTMLElement)
			row.focus({ preventScroll: label < 0 });
	}

	/** @param {number} weight */
	shareCell(weight) {
		const { total, unit } = this.flame.weights;
		const cell = element('td', formatPercent(weight, total[0]));

		cell.title = formatWeight(weight, unit);
		cell.style.setProperty('--share', cell.textContent);
		return cell;
	}

	/** @param {number} label @param {number} self @param {number} total */
	row(label, self, total) {
		const { name, object, kind, isInlined } = this.flame.tree.labels[label];
		const row = element('tr', '', label === this.marked ? 'chosen' : '');

		row.title = `${name}\n${object}`;
		row.append(this.shareCell(self), this.shareCell(total),
			element('td', isInlined ? `${name} (inlined)` : name),
			element('td', kind === 'kernel' ? object.replace('.kallsyms', '') : object));
		onActivation(row, () => this.choose(label === this.marked ? -1 : label));
		return row;
	}

	draw() {
		const { tree, weights } = this.flame;
		const { found, order } = this;
		const sums = tree.sumByLabel(weights);
		const labels = [...tree.labels.keys()]
			.filter(i => sums.total[i] && tree.labels[i].kind !== 'thread' && (!found || found[i]))
			.sort((a, b) => sums[order][b] - sums[order][a] || sums.total[b] - sums.total[a]);
		const left = labels.length - TABLE_ROWS;

		byId('hot', HTMLElement).replaceChildren(
			...labels.slice(0, TABLE_ROWS).map(i => this.row(i, sums.self[i], sums.total[i])));
		byId('more', HTMLElement).textContent =
			left > 0 ? `${formatCount(left, 'more function')}; search to find one` : '';
		showRelatives(this.flame, this.marked, label => this.choose(label));
		for (const heading of document.querySelectorAll('th')) {
			if (heading.querySelector(`#by-${order}`))
				heading.setAttribute('aria-sort', 'descending');
			else
				heading.removeAttribute('aria-sort');
		}
	}
}
