// SPDX-License-Identifier: GPL-2.0-or-later
// The process tree as a list of rows: which are shown, folded and picked. It touches no element.
/* exported ThreadRows */

class ThreadRows {
	/** @param {Trace} trace */
	constructor(trace) {
		this.trace = trace;
		/** Part of a name or a command line, in lower case, or a whole id. */
		this.query = '';
		/**
		 * Threads; none stands for all that the query lets through.
		 * @type {Set<number>}
		 */
		this.picked = new Set();
		/**
		 * Threads whose row stands for their descendants too.
		 * @type {Set<number>}
		 */
		this.folded = new Set();
		/**
		 * The thread of each row.
		 * @type {number[]}
		 */
		this.shown = [];
		/** 'tree', or what the rows are sorted by: 'elapsed' or 'cpu'. */
		this.order = 'tree';
		/** The row that was clicked last. */
		this.anchor = -1;
		this.list();
	}

	list() {
		const { query, trace: { threads, familyEnd } } = this;

		this.shown = [];
		for (let t = 0; t < threads.length; t = this.isFolded(t) ? familyEnd[t] : t + 1) {
			const { comm, cmdline = '', pid, tid } = threads[t];

			if ([comm, cmdline].some(text => text.toLowerCase().includes(query)) ||
				query === `${pid}` || query === `${tid}`)
				this.shown.push(t);
		}
		if (this.order !== 'tree')
			this.shown.sort((a, b) => this.sizeOf(b) - this.sizeOf(a));
		this.anchor = -1;
	}

	/**
	 * What the row is sorted by, or else its CPU time.
	 * @param {number} t
	 */
	sizeOf(t) {
		const { threads, duration } = this.trace;
		const { from, to } = this.trace.lifeOf(t);

		if (this.order === 'elapsed')
			return Math.min(to, duration) - Math.max(from, 0);
		return this.threadsOf(t).reduce((sum, member) => sum + (threads[member].cpu || this.trace.sampled[member]), 0);
	}

	/** @param {string} query */
	filter(query) {
		this.query = query.trim().toLowerCase();
		this.picked.clear();
		this.list();
	}

	/** @param {number} t */
	canFold(t) {
		return !this.query && this.order === 'tree' && this.trace.familyEnd[t] > t + 1;
	}

	/** @param {number} t */
	isFolded(t) {
		return this.folded.has(t) && this.canFold(t);
	}

	/**
	 * The threads that the row of t stands for.
	 * @param {number} t
	 */
	threadsOf(t, withFamily = this.isFolded(t)) {
		return Array.from({ length: withFamily ? this.trace.familyEnd[t] - t : 1 }, (_, i) => t + i);
	}

	/** Whether chosen() may leave a thread out. */
	isNarrowed() {
		return this.picked.size > 0 || this.query !== '';
	}

	/** By thread. */
	chosen() {
		const isChosen = new Uint8Array(this.trace.threads.length);

		if (!this.isNarrowed())
			return isChosen.fill(1);
		for (const t of this.picked.size ? this.picked : this.shown)
			isChosen[t] = 1;
		return isChosen;
	}

	/**
	 * From the first birth to the last end among the picked threads; null if there is none.
	 * @returns {?Span}
	 */
	pickedLives() {
		const lives = [...this.picked].map(t => this.trace.lifeOf(t));

		return lives.length ?
			lives.reduce((a, b) => ({ from: Math.min(a.from, b.from), to: Math.max(a.to, b.to) })) : null;
	}

	/** @param {number} row @param {boolean} isFolded */
	fold(row, isFolded) {
		if (isFolded)
			this.folded.add(this.shown[row]);
		else
			this.folded.delete(this.shown[row]);
		this.list();
		this.anchor = row;
	}

	/** @param {number} row @param {MouseEvent | KeyboardEvent} keys */
	pick(row, keys) {
		const adds = keys.ctrlKey || keys.metaKey;
		const other = keys.shiftKey && this.anchor >= 0 ? this.anchor : row;
		const threads = this.shown.slice(Math.min(row, other), Math.max(row, other) + 1)
			.flatMap(t => this.threadsOf(t));
		const undoes = keys instanceof MouseEvent && threads.every(t => this.picked.has(t)) &&
			(adds || threads.length === this.picked.size);

		if (!adds && !keys.shiftKey)
			this.picked.clear();
		for (const t of threads)
			this.picked[undoes ? 'delete' : 'add'](t);
		this.anchor = row;
	}

	/** @param {number} t */
	pickFamily(t) {
		this.picked = new Set(this.threadsOf(t, true));
	}
}
