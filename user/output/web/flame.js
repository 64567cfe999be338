// SPDX-License-Identifier: GPL-2.0-or-later
// A flame graph with zoom, search and tooltips, drawn into the element "flame".
/* global KIND_WORDS, Unit, byId, formatPercent, formatWeight, hideTip, showTip, svgElement */
/* exported Flame */

// In pixels.
const FLAME_ROW = 18;
const FLAME_MIN_WIDTH = 1;
const FLAME_LETTER_WIDTH = 6.7;
const FLAME_SHADES = 4;

/**
 * A query is plain text if some name holds it, so that "[unknown]" finds only that; else a pattern.
 * @param {Label[]} labels
 * @param {string} query
 */
function findLabels(labels, query) {
	const plain = query.toLowerCase();
	const asText = labels.map(({ name, kind }) => kind !== 'root' && name.toLowerCase().includes(plain));

	if (asText.includes(true))
		return asText;
	try {
		const pattern = new RegExp(query, 'i');

		return labels.map(({ name, kind }) => kind !== 'root' && pattern.test(name));
	} catch (notAPattern) {
		return asText;
	}
}

class Flame {
	/**
	 * @param {StackTree} tree
	 * @param {{width: () => number, setHeight: (height: number) => void, onSearch?: () => void}} host
	 */
	constructor(tree, host) {
		this.tree = tree;
		this.host = host;
		this.weights = tree.weigh(new Float64Array(tree.size), Unit.SAMPLES);
		this.zoomed = 0;
		/**
		 * By label; null without a search.
		 * @type {?boolean[]}
		 */
		this.matches = null;
		/** @type {WeakMap<EventTarget, number>} */
		this.nodeOf = new WeakMap();
		this.group = byId('flame', SVGGElement);
		this.input = byId('search', HTMLInputElement);
		this.unzoom = byId('unzoom', HTMLButtonElement);
		this.listen();
	}

	listen() {
		this.group.addEventListener('click', event => {
			const node = this.nodeOf.get(event.target || this.group);

			if (node !== undefined)
				this.zoom(node);
		});
		this.group.addEventListener('mousemove', event => this.describe(event));
		this.group.addEventListener('mouseleave', hideTip);
		this.unzoom.addEventListener('click', () => this.zoom(0));
		this.input.addEventListener('input', () => this.search(this.input.value));
		window.addEventListener('resize', () => this.draw());
		window.addEventListener('keydown', event => {
			if (event.key === '/' && !(event.target instanceof HTMLInputElement)) {
				event.preventDefault();
				this.input.focus();
			} else if (event.key === 'Escape') {
				this.zoomed = 0;
				this.search('');
			}
		});
	}

	/** @param {Weights} weights */
	show(weights) {
		this.weights = weights;
		while (this.zoomed && !weights.total[this.zoomed])
			this.zoomed = this.tree.parent[this.zoomed];
		this.draw();
	}

	/** @param {number} node */
	zoom(node) {
		this.zoomed = node;
		hideTip();
		this.draw();
	}

	/** @param {string} query */
	search(query) {
		this.input.value = query;
		this.mark(query ? findLabels(this.tree.labels, query) : null);
		if (this.host.onSearch)
			this.host.onSearch();
	}

	/** @param {?boolean[]} matches */
	mark(matches) {
		this.matches = matches;
		this.draw();
	}

	/** @param {MouseEvent} event */
	describe(event) {
		const node = this.nodeOf.get(event.target || this.group);

		if (node === undefined)
			return;

		const { self, total, unit } = this.weights;
		const label = this.tree.labelOf(node);
		const share = (/** @type {number} */ weight) =>
			`${formatWeight(weight, unit)} (${formatPercent(weight, total[0])})`;

		showTip(event, label.name, [
			[KIND_WORDS[label.kind], label.object, label.isInlined && 'inlined']
				.filter(Boolean).join(', '),
			`total ${share(total[node])}`,
			`self ${share(self[node])}`,
		]);
	}

	/** @param {number} node @param {number} depth @param {number} x @param {number} width */
	drawFrame(node, depth, x, width, className = '') {
		const number = this.tree.label[node];
		const { name, kind } = this.tree.labels[number];
		const search = this.matches ? this.matches[number] ? 'match' : 'faded' : '';
		const letters = Math.floor((width - 5) / FLAME_LETTER_WIDTH);
		const y = depth * FLAME_ROW;
		const box = svgElement('rect', {
			x, y, width: width > 3 ? width - 1 : width, height: FLAME_ROW - 1,
			class: `${kind} shade${number % FLAME_SHADES} ${search} ${className}`,
		});

		this.nodeOf.set(box, node);
		this.group.append(box);
		if (letters < 3)
			return;

		const text = svgElement('text', { x: x + 3, y: y + 12 });

		text.textContent = name.length > letters ? `${name.slice(0, letters - 1)}…` : name;
		this.group.append(text);
	}

	/**
	 * Returns how many rows it took.
	 * @param {number} width
	 */
	drawFrames(width) {
		const { total } = this.weights;
		const scale = width / total[this.zoomed];
		const callers = [];

		for (let node = this.zoomed; node;)
			callers.push(node = this.tree.parent[node]);
		callers.reverse().forEach((node, depth) => this.drawFrame(node, depth, 0, width, 'caller'));

		// The loop goes on over what it adds, a row after another.
		const queue = [{ node: this.zoomed, depth: callers.length, x: 0 }];

		for (const { node, depth, x } of queue) {
			let left = x;

			this.drawFrame(node, depth, x, total[node] * scale);
			for (const child of this.tree.childrenOf(node)) {
				if (total[child] * scale >= FLAME_MIN_WIDTH)
					queue.push({ node: child, depth: depth + 1, x: left });
				left += total[child] * scale;
			}
		}
		return queue[queue.length - 1].depth + 1;
	}

	draw() {
		const width = this.host.width();
		const all = this.weights.total[0];

		this.group.replaceChildren();
		this.host.setHeight(all ? this.drawFrames(width) * FLAME_ROW : 0);
		this.unzoom.disabled = !this.zoomed;
		byId('matched', HTMLElement).textContent = this.matches ?
			`${formatPercent(this.tree.weightWith(this.weights, this.matches), all)} matched` : '';
	}
}
