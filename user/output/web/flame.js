// SPDX-License-Identifier: GPL-2.0-or-later
// A flame graph with zoom, search and tooltips, drawn into the element "flame".
/* global KIND_WORDS, Unit, byId, formatChange, formatPercent, formatWeight, hideTip, showTip, svgElement */
/* exported Flame */

// In pixels.
const FLAME_ROW = 18;
const FLAME_MIN_WIDTH = 1;
const FLAME_LETTER_WIDTH = 6.7;
const FLAME_SHADES = 4;

/**
 * A query is plain text if some name holds it, so that "[unknown]" finds only that; else a pattern.
 * Returns null if it is neither.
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
		return null;
	}
}

class Flame {
	/**
	 * @param {StackTree} tree
	 * @param {{width: () => number, setHeight: (height: number) => void, onSearch?: () => void,
	 *     onChange?: () => void}} host
	 */
	constructor(tree, host) {
		this.tree = tree;
		this.host = host;
		this.weights = tree.weigh(new Float64Array(tree.size), Unit.SAMPLES);
		this.zoomed = 0;
		/** The frame that the arrow keys have reached. */
		this.cursor = 0;
		this.isBadQuery = false;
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
		this.group.addEventListener('mousemove', event => {
			const node = this.nodeOf.get(event.target || this.group);

			if (node !== undefined)
				this.describe(node, event);
		});
		this.group.setAttribute('tabindex', '0');
		this.group.addEventListener('keydown', event => this.step(event));
		this.group.addEventListener('blur', hideTip);
		this.group.addEventListener('mouseleave', hideTip);
		this.unzoom.addEventListener('click', () => this.zoom(0));
		this.input.addEventListener('input', () => this.search(this.input.value));
		this.input.addEventListener('keydown', event => {
			if (event.key === 'Enter') {
				this.group.focus({ preventScroll: true });
				this.mark(this.matches);
			}
		});
		window.addEventListener('resize', () => this.draw());
		window.addEventListener('keydown', event => {
			if (event.key === '/' && !(event.target instanceof HTMLInputElement)) {
				event.preventDefault();
				this.input.focus();
			} else if (event.key === 'Escape' && !event.defaultPrevented) {
				this.zoomed = 0;
				this.search('');
			}
		});
	}

	describeView() {
		return { search: this.input.value, zoom: this.zoomed ? `${this.zoomed}` : '' };
	}

	/** @param {URLSearchParams} view */
	restoreView(view) {
		const node = Number(view.get('zoom'));

		this.cursor = this.zoomed = this.weights.total[node] ? node : 0;
		this.search(view.get('search') || '');
	}

	/**
	 * The arrows go from frame to frame, and Enter zooms.
	 * @param {KeyboardEvent} event
	 */
	step(event) {
		const { tree, weights: { total } } = this;
		const from = this.group.querySelector('.cursor') ? this.cursor : this.zoomed;
		const beneath = (/** @type {number} */ node) => tree.childrenOf(node).filter(child => total[child]);
		const row = from === this.zoomed || !from ? [from] : beneath(tree.parent[from]);
		const to = new Map([
			['ArrowUp', tree.parent[from]],
			['ArrowDown', beneath(from).sort((a, b) => total[b] - total[a])[0]],
			['ArrowLeft', row[row.indexOf(from) - 1]],
			['ArrowRight', row[row.indexOf(from) + 1]],
			['Enter', from],
		]);

		if (!to.has(event.key))
			return;
		event.preventDefault();

		const node = to.get(event.key);

		this.cursor = node === undefined ? from : node;
		// A frame that is too narrow to be drawn takes a zoom to be seen.
		if (event.key === 'Enter' || this.cursor < this.zoomed)
			this.zoomed = this.cursor;
		else if (total[this.cursor] * this.host.width() < total[this.zoomed] * FLAME_MIN_WIDTH)
			this.zoomed = this.cursor;
		this.draw();

		const box = this.group.querySelector('.cursor');

		if (box) {
			box.scrollIntoView({ block: 'nearest' });

			const { left, top } = box.getBoundingClientRect();

			this.describe(this.cursor, { clientX: left, clientY: top + 6 });
		}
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
		this.cursor = this.zoomed = node;
		hideTip();
		this.draw();
	}

	/** @param {string} query */
	search(query) {
		const matches = query.trim() ? findLabels(this.tree.labels, query.trim()) : null;

		this.input.value = query;
		this.isBadQuery = query.trim() !== '' && !matches;
		this.mark(matches);
		if (this.host.onSearch)
			this.host.onSearch();
	}

	/** @param {?boolean[]} matches */
	mark(matches) {
		this.matches = matches;
		this.draw();

		const boxes = [...this.group.querySelectorAll('.match')];
		const pane = (this.group.closest('#graph') || document.documentElement).getBoundingClientRect();
		const isInSight = (/** @type {Element} */ box) => {
			const { top, bottom } = box.getBoundingClientRect();

			return top >= Math.max(pane.top, 0) && bottom <= Math.min(pane.bottom, window.innerHeight);
		};

		// In an SVG, the search field would scroll away while it is typed in.
		if (boxes.length && !boxes.some(isInSight) && (this.group.closest('#graph') || !this.isTyping()))
			boxes[0].scrollIntoView({ block: 'center' });
	}

	isTyping() {
		return document.activeElement === this.input;
	}

	/** @param {number} node @param {{clientX: number, clientY: number}} at */
	describe(node, at) {
		const { self, total, unit, changes } = this.weights;
		const label = this.tree.labelOf(node);
		const lines = [[KIND_WORDS[label.kind], label.object, label.isInlined && 'inlined'].filter(Boolean).join(', ')];
		const share = (/** @type {number} */ weight, all = total[0]) =>
			`${formatWeight(weight, unit)} (${formatPercent(weight, all)})`;

		if (changes) {
			const { before, after, strength } = changes[node];

			lines.push(`before ${share(before, changes[0].before)}`, `after ${share(after, changes[0].after)}`,
				formatChange(before, after, unit) + (strength ? '' : ', within noise'));
		} else {
			lines.push(`total ${share(total[node])}`, `self ${share(self[node])}`);
		}
		showTip(at, label.name, lines);
	}

	/** @param {number} node */
	colourOf(node) {
		const number = this.tree.label[node];
		const { changes } = this.weights;
		const strength = changes && changes[node].strength;

		if (strength === undefined)
			return `${this.tree.labels[number].kind} shade${number % FLAME_SHADES}`;
		return strength ? `${strength > 0 ? 'more' : 'less'}${Math.abs(strength)}` : 'same';
	}

	/** @param {number} node @param {number} depth @param {number} x @param {number} width */
	drawFrame(node, depth, x, width, className = '') {
		const number = this.tree.label[node];
		const { name } = this.tree.labels[number];
		const search = this.matches ? this.matches[number] ? 'match' : 'faded' : '';
		const letters = Math.floor((width - 5) / FLAME_LETTER_WIDTH);
		const y = depth * FLAME_ROW;
		const box = svgElement('rect', {
			x, y, width: width > 3 ? width - 1 : width, height: FLAME_ROW - 1,
			class: `${this.colourOf(node)} ${search} ${className} ${node === this.cursor ? 'cursor' : ''}`,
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
		byId('matched', HTMLElement).textContent = this.describeMatches();
		if (this.host.onChange)
			this.host.onChange();
	}

	describeMatches() {
		const { matches, weights, zoomed } = this;
		const share = (/** @type {boolean[]} */ wanted, /** @type {number} */ node) =>
			formatPercent(this.tree.weightWith(weights, wanted, node), weights.total[node]);

		if (!matches)
			return this.isBadQuery ? 'In no name, and not a valid pattern' : '';
		if (!matches.includes(true))
			return 'No function matches';
		return zoomed ? `${share(matches, zoomed)} of the zoom matched, ${share(matches, 0)} of all` :
			`${share(matches, 0)} matched`;
	}
}
