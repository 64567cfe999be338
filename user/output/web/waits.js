// SPDX-License-Identifier: GPL-2.0-or-later
// Finding one wait on the timeline, its words, and its waker.
/* global formatDuration */
/* exported Waits */

/** As html.c packs them. */
const Waker = { NONE: 0, INTERRUPT: 1, TRACED: 2, OUTSIDER: 3 };
const WAIT_FRAMES = 8;
const WAKER_FRAMES = 4;

class Waits {
	/** @param {Trace} trace */
	constructor(trace) {
		this.trace = trace;
	}

	/**
	 * The record of the thread's wait that takes most of a stretch of time, or -1.
	 * @param {number} t
	 * @param {Span} span
	 */
	longest(t, { from, to }, needsWaker = false) {
		const { trace } = this;
		let best = -1;
		let most = 0;

		for (const i of trace.recordsOf(t)) {
			const within = Math.min(trace.time[i], to) - Math.max(trace.time[i] - trace.amount[i], from);

			if (trace.roles[trace.event[i]] === 'wait' && !trace.isSum[i] && within > most &&
				(!needsWaker || trace.waker[i] === Waker.TRACED)) {
				best = i;
				most = within;
			}
		}
		return best;
	}

	/** @param {number} i */
	wokenAt(i) {
		return this.trace.time[i] - this.trace.runnable[i];
	}

	/**
	 * The thread that ended a wait, or -1 if it has no row.
	 * @param {number} i
	 */
	wakerOf(i) {
		const { trace } = this;

		return i < 0 || trace.waker[i] !== Waker.TRACED ? -1 : trace.threads.findIndex(({ tid }, t) =>
			tid === trace.wakerTid[i] && trace.lifeOf(t).from <= this.wokenAt(i) &&
			trace.lifeOf(t).to + 1e6 >= this.wokenAt(i));
	}

	/**
	 * From the innermost on, and last the thread's name. Most of the kernel's are left out.
	 * @param {number} leaf
	 * @param {number} most
	 */
	namesFrom(leaf, most) {
		const { tree } = this.trace;
		const names = [];
		let node = leaf;

		for (let inKernel = 0; tree.parent[node]; node = tree.parent[node]) {
			const { name, kind, isPlumbing } = tree.labelOf(node);

			if (!isPlumbing && kind !== 'wait' && (kind !== 'kernel' || inKernel++ < most / 2 - 1))
				names.push(name);
		}
		return { comm: tree.labelOf(node).name, stack: names.slice(0, most).join(' < ') };
	}

	/** @param {number} i */
	describe(i) {
		const { trace } = this;
		const blocked = trace.amount[i] - trace.runnable[i];
		const queued = trace.isThrottled[i] ? 'throttled by a CPU quota' : 'waited for a CPU';
		const waker = this.namesFrom(trace.wakerNode[i], WAKER_FRAMES + 4);
		const who = trace.waker[i] === Waker.INTERRUPT ? 'an interrupt' :
			`${waker.comm} (${trace.wakerTid[i]}${trace.waker[i] === Waker.OUTSIDER ? ', not traced' : ''})`;

		return [
			[
				blocked && `blocked for ${formatDuration(blocked)}`,
				trace.runnable[i] && `${queued} for ${formatDuration(trace.runnable[i])}`,
			].filter(Boolean).join(', then '),
			`in ${this.namesFrom(trace.node[i], WAIT_FRAMES).stack || '[unknown]'}`,
			trace.waker[i] ? `woken by ${who}${waker.stack && ` in ${waker.stack}`}` : '',
			this.wakerOf(i) < 0 ? '' : 'W goes to the waker',
		].filter(Boolean);
	}
}
