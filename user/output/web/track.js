// SPDX-License-Identifier: GPL-2.0-or-later
// What threads did, added up by column of pixels and painted as one track.
/* global LOSS, clamp, colour */
/* exported Track */

class Track {
	/** @param {Trace} trace @param {Span} view @param {number} width In columns. */
	constructor(trace, view, width) {
		this.trace = trace;
		this.view = view;
		this.width = width;
		this.scale = width / (view.to - view.from);
		// By column: how many threads were in that state, on average.
		this.alive = new Float32Array(width);
		this.running = new Float32Array(width);
		this.runnable = new Float32Array(width);
		this.blocked = new Float32Array(width);
		// By column: counts.
		this.hits = new Float32Array(width);
		this.lost = new Float64Array(width);
	}

	/** @param {number} time */
	columnAt(time) {
		return clamp(Math.floor((time - this.view.from) * this.scale), 0, this.width - 1);
	}

	/** @param {Float32Array} state @param {number} from @param {number} to */
	cover(state, from, to) {
		const left = Math.max((from - this.view.from) * this.scale, 0);
		const right = Math.min((to - this.view.from) * this.scale, this.width);

		for (let x = Math.floor(left); x < right && left < right; x++)
			state[x] += Math.min(right, x + 1) - Math.max(left, x);
	}

	/** @param {number} t A thread. @param {Measure} measure Its hits are marked. */
	add(t, measure, withWaits = true) {
		const { trace, view } = this;
		const life = trace.lifeOf(t);
		const records = trace.recordsOf(t);

		if (withWaits)
			this.cover(this.alive, life.from, life.to);
		for (let at = 0; at < records.length; at++) {
			const i = records[at];
			const event = trace.event[i];
			const end = trace.time[i];
			const isInView = end >= view.from && end <= view.to;

			if (event === LOSS) {
				this.lost[this.columnAt(end)] += isInView ? trace.amount[i] : 0;
			} else if (trace.roles[event] === 'clock') {
				this.cover(this.running, Math.max(end - trace.amount[i], life.from), end);
			} else if (trace.roles[event] === 'wait') {
				if (withWaits && !trace.isSum[i]) {
					this.cover(this.blocked, end - trace.amount[i], end - trace.runnable[i]);
					this.cover(this.runnable, end - trace.runnable[i], end);
				}
			} else if (isInView && event === measure.events[0]) {
				this.hits[this.columnAt(end)]++;
			}
		}
	}

	/**
	 * Stacks the states of each column by their share of it.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} top
	 * @param {number} height
	 */
	paintStates(pen, top, height) {
		const { alive, running, runnable, blocked } = this;
		const floor = new Float32Array(this.width).fill(top + height);
		// A life that is narrower than a column must still be seen.
		const breadth = alive.filter(Boolean).length < 3 ? 3 : 1;

		pen.fillStyle = colour('alive');
		alive.forEach((share, x) => share && pen.fillRect(x, top, breadth, height));
		for (const [name, state] of Object.entries({ running, runnable, blocked })) {
			pen.fillStyle = colour(name);
			state.forEach((share, x) => {
				if (!share)
					return;

				const size = height * share / Math.max(alive[x], running[x] + runnable[x] + blocked[x]);

				pen.fillRect(x, floor[x] -= size, breadth, size);
			});
		}
		pen.fillStyle = colour('hit');
		this.hits.forEach((count, x) => count && pen.fillRect(x, top + height / 4, 1, height / 2));
		this.paintLoss(pen, top, height);
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} top
	 * @param {number} height
	 * @param {'running' | 'hits'} what
	 * @returns {number} The value at the top of the chart.
	 */
	paintChart(pen, top, height, what) {
		// The periods of brief threads overlap, and make spikes above the number of CPUs.
		const rank = Math.floor((this.width - 1) * (what === 'running' ? 0.99 : 1));
		const peak = Math.max(1, Math.ceil(this[what].slice().sort()[rank] - 0.25));

		pen.fillStyle = colour(what === 'hits' ? 'hit' : what);
		this[what].forEach((value, x) =>
			pen.fillRect(x, top + height, 1, -height * Math.min(value / peak, 1)));
		this.paintLoss(pen, top, height);
		return peak;
	}

	/** @param {CanvasRenderingContext2D} pen @param {number} top @param {number} height */
	paintLoss(pen, top, height) {
		pen.fillStyle = colour('lost');
		this.lost.forEach((count, x) => count && pen.fillRect(x - 1, top - 1, 3, height + 2));
	}
}
