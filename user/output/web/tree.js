// SPDX-License-Identifier: GPL-2.0-or-later
// The tree that flame_tree.c packs. Node 0 is the root, and a parent comes before its children.
/* exported KIND_WORDS, StackTree */

/** @typedef {{name: string, object: string, kind: string, isInlined: boolean, isPlumbing: boolean}} Label */
/**
 * @typedef {object} Weights By node.
 * @property {Float64Array} self
 * @property {Float64Array} total
 * @property {number} unit
 * @property {Float64Array} [asked] As self, but with each wait at the function that asked for it.
 * @property {{before: number, after: number, strength: number}[]} [changes] Of totals, in a comparison.
 */

/**
 * In the order of flame_tree.h.
 * @type {Record<string, string>}
 */
const KIND_WORDS = {
	user: 'user',
	kernel: 'kernel',
	jit: 'JIT',
	python: 'Python',
	java: 'Java',
	unknown: 'unknown',
	thread: 'thread',
	wait: 'off CPU',
	root: '',
};

class StackTree {
	/** @param {Packed} packed */
	constructor(packed) {
		const kinds = Object.keys(KIND_WORDS);

		/** @type {Label[]} */
		this.labels = Array.from({ length: packed.unsigned() }, () => {
			const [name, object] = [packed.text(), packed.text()];
			const [kind, flags] = [kinds[packed.unsigned()], packed.unsigned()];

			return { name, object, kind, isInlined: (flags & 1) > 0, isPlumbing: (flags & 2) > 0 };
		});
		this.size = packed.unsigned();
		this.parent = new Uint32Array(this.size);
		this.label = new Uint32Array(this.size);
		for (let node = 1; node < this.size; node++) {
			this.parent[node] = node - packed.unsigned();
			this.label[node] = packed.unsigned();
		}
		// Both are 0 where there is none.
		this.firstChild = new Uint32Array(this.size);
		this.nextSibling = new Uint32Array(this.size);
		for (let node = this.size - 1; node > 0; node--) {
			this.nextSibling[node] = this.firstChild[this.parent[node]];
			this.firstChild[this.parent[node]] = node;
		}
	}

	/** @param {number} node */
	labelOf(node) {
		return this.labels[this.label[node]];
	}

	/**
	 * By name, so that a frame keeps its place when the weights change.
	 * @param {number} node
	 */
	childrenOf(node) {
		const children = [];

		for (let child = this.firstChild[node]; child; child = this.nextSibling[child])
			children.push(child);
		return children.sort((a, b) => this.labelOf(a).name < this.labelOf(b).name ? -1 : 1);
	}

	/** @param {Float64Array} self @param {number} unit @returns {Weights} */
	weigh(self, unit) {
		const total = self.slice();

		for (let node = this.size - 1; node > 0; node--)
			total[this.parent[node]] += total[node];
		return { self, total, unit };
	}

	/**
	 * Those that follow the tree, in a graph without a timeline.
	 * @param {Packed} packed
	 * @returns {Weights}
	 */
	readWeights(packed) {
		const unit = packed.unsigned();
		const weights = this.weigh(Float64Array.from({ length: this.size }, () => packed.unsigned()), unit);

		if (packed.unsigned()) {
			weights.changes = Array.from({ length: this.size }, () =>
				({ before: packed.unsigned(), after: packed.unsigned(), strength: packed.signed() }));
		}
		return weights;
	}

	/**
	 * The weight of the stacks through a node that hold a wanted label.
	 * @param {Weights} weights
	 * @param {boolean[]} wanted
	 * @param {number} through
	 */
	weightWith(weights, wanted, through) {
		const holds = new Uint8Array(this.size);
		const passes = new Uint8Array(this.size);
		let sum = 0;

		passes[through] = 1;
		for (let node = 1; node < this.size; node++) {
			passes[node] |= passes[this.parent[node]];
			holds[node] = holds[this.parent[node]] || Number(wanted[this.label[node]]);
			sum += holds[node] && passes[node] ? weights.self[node] : 0;
		}
		return sum;
	}

	/**
	 * By label. A stack counts once in a total, however often it recurses.
	 * @param {Weights} weights
	 */
	sumByLabel(weights) {
		const self = new Float64Array(this.labels.length);
		const total = new Float64Array(this.labels.length);
		const onPath = new Uint32Array(this.labels.length);

		for (let node = this.firstChild[0]; node;) {
			self[this.label[node]] += (weights.asked || weights.self)[node];
			if (!onPath[this.label[node]]++)
				total[this.label[node]] += weights.total[node];
			if (this.firstChild[node] && weights.total[node]) {
				node = this.firstChild[node];
				continue;
			}
			for (; node && !this.nextSibling[node]; node = this.parent[node])
				onPath[this.label[node]]--;
			onPath[this.label[node]]--;
			node = this.nextSibling[node];
		}
		return { self, total };
	}
}
