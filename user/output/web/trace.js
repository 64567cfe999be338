// SPDX-License-Identifier: GPL-2.0-or-later
// The threads and samples that html.c writes. Times are nanoseconds from the page's start.
/* global StackTree, Unit, clamp */
/* exported Trace, LOSS */

/**
 * @typedef {object} Thread In the order of the process tree.
 * @property {number} lane
 * @property {number} depth
 * @property {number} pid
 * @property {number} tid
 * @property {string} comm
 * @property {string} [cmdline] Of the first thread of a process.
 * @property {number} [born] On the recording's clock, as is `ended`.
 * @property {number} [ended]
 * @property {number} [cpu]
 * @property {number} [lost]
 * @property {number} [status]
 * @property {string} [signal] Its name.
 */
/**
 * @typedef {object} Facts
 * @property {string} subject
 * @property {number} records
 * @property {number} recorded Samples, before any filter.
 * @property {number} lost
 * @property {boolean} opensOnWall
 * @property {number} start
 * @property {number} startUs
 * @property {number} end
 * @property {{name: string, role: 'clock' | 'wait' | 'wake' | 'hit', hasPeriods: boolean, unit: number}[]} events
 * @property {string[]} warnings
 * @property {Thread[]} threads
 */
/** @typedef {{name: string, events: number[], unit: number, marksWaits?: boolean}} Measure */
/** @typedef {{from: number, to: number}} Span */

/** In place of an event's number. */
const LOSS = -1;

class Trace {
	/** @param {Facts} facts @param {Packed} packed */
	constructor(facts, packed) {
		this.facts = facts;
		this.threads = facts.threads;
		this.duration = Math.max(facts.end - facts.start, 1000);
		this.roles = facts.events.map(event => event.role);
		this.samplesByEvent = facts.events.map(() => 0);

		// By record, in time order.
		this.event = new Int16Array(facts.records);
		this.time = new Float64Array(facts.records);
		this.thread = new Uint32Array(facts.records);
		this.node = new Uint32Array(facts.records);
		/** The events, or the nanoseconds up to `time`, that it stands for; or the count of a loss. */
		this.amount = new Float64Array(facts.records);
		this.runnable = new Float64Array(facts.records);
		/** A sum of brief waits, which has no place in time. */
		this.isSum = new Uint8Array(facts.records);
		this.isThrottled = new Uint8Array(facts.records);
		/** The node of the function that asked for a wait. */
		this.asker = new Uint32Array(facts.records);
		this.waker = new Uint8Array(facts.records);
		this.wakerTid = new Uint32Array(facts.records);
		this.wakerNode = new Uint32Array(facts.records);
		this.readRecords(packed);
		this.tree = new StackTree(packed);

		// Thread t has the records byThread[first[t]] up to byThread[first[t + 1]].
		this.first = new Uint32Array(this.threads.length + 1);
		this.byThread = new Uint32Array(facts.records);
		this.groupByThread();
		/** By thread: the CPU time of its samples, for where the recording has no exact figure. */
		this.sampled = new Float64Array(this.threads.length);
		this.thread.forEach((t, i) => this.sampled[t] += this.roles[this.event[i]] === 'clock' ? this.amount[i] : 0);
		/** By thread: the first one that does not descend from it. */
		this.familyEnd = this.findFamilies();
	}

	/** @param {Packed} packed */
	readRecords(packed) {
		const threadOfLane = [];

		for (const [number, thread] of this.threads.entries())
			threadOfLane[thread.lane] = number;
		for (let i = 0, us = 0, tag; (tag = packed.unsigned()); i++) {
			const event = this.event[i] = tag - 2;

			us += packed.signed();
			this.time[i] = Math.max((us - this.facts.startUs) * 1000, 0);
			this.thread[i] = threadOfLane[packed.unsigned()];
			if (event === LOSS) {
				this.amount[i] = packed.unsigned();
				continue;
			}
			this.samplesByEvent[event]++;
			this.node[i] = packed.unsigned();
			if (this.facts.events[event].hasPeriods)
				this.amount[i] = packed.unsigned();
			if (this.roles[event] === 'wait')
				this.readWait(packed, i);
		}
	}

	/** @param {Packed} packed @param {number} i */
	readWait(packed, i) {
		this.time[i] += packed.unsigned();
		this.runnable[i] = packed.unsigned();

		const flags = packed.unsigned();

		this.isSum[i] = flags & 1;
		this.isThrottled[i] = flags & 2;
		this.asker[i] = packed.unsigned();
		this.waker[i] = packed.unsigned();
		if (this.waker[i]) {
			this.wakerTid[i] = packed.unsigned();
			this.wakerNode[i] = packed.unsigned();
		}
	}

	/**
	 * Samples are kept to the microsecond, so only a span of whole ones selects what --time would.
	 * @param {number} from
	 * @param {number} to
	 * @returns {?Span}
	 */
	spanOf(from, to) {
		const [first, end] = [from, to].map(time => Math.round(clamp(time, 0, this.duration + 999) / 1000));

		return first < end ? { from: first * 1000, to: end * 1000 - 1 } : null;
	}

	/**
	 * As --time takes it.
	 * @param {number} time
	 */
	secondsAt(time) {
		const us = this.facts.startUs + Math.floor(time / 1000);

		return `${Math.floor(us / 1e6)}.${`${us % 1e6}`.padStart(6, '0')}${time % 1000 ? '999' : ''}`;
	}

	groupByThread() {
		for (let i = 0; i < this.thread.length; i++)
			this.first[this.thread[i] + 1]++;
		for (let t = 0; t < this.threads.length; t++)
			this.first[t + 1] += this.first[t];

		const next = this.first.slice();

		for (let i = 0; i < this.thread.length; i++)
			this.byThread[next[this.thread[i]]++] = i;
	}

	findFamilies() {
		const ends = new Uint32Array(this.threads.length);

		for (let t = ends.length - 1; t >= 0; t--) {
			let end = t + 1;

			while (end < ends.length && this.threads[end].depth > this.threads[t].depth)
				end = ends[end];
			ends[t] = end;
		}
		return ends;
	}

	/** @param {number} t A thread. */
	recordsOf(t) {
		return this.byThread.subarray(this.first[t], this.first[t + 1]);
	}

	/** @param {number} t @returns {Span} */
	lifeOf(t) {
		const { born = this.facts.start, ended = this.facts.end } = this.threads[t];

		return { from: born - this.facts.start, to: ended - this.facts.start };
	}

	/**
	 * What this recording can be drawn by.
	 * @returns {Measure[]}
	 */
	measures() {
		const withRole = (/** @type {string} */ role) => [...this.roles.keys()]
			.filter(event => this.roles[event] === role && this.samplesByEvent[event]);
		const clocks = withRole('clock');
		const waits = withRole('wait');
		const hasWall = this.facts.opensOnWall || (clocks.length && waits.length);

		return [
			{ name: 'On CPU', events: clocks, unit: this.facts.events[clocks[0] || 0].unit },
			...withRole('hit').map(event =>
				({ name: this.facts.events[event].name, events: [event], unit: this.facts.events[event].unit })),
			{ name: 'Off CPU', events: waits, unit: Unit.TIME },
			{ name: 'Wall time', events: hasWall ? [...clocks, ...waits] : [], unit: Unit.TIME, marksWaits: true },
		].filter(measure => measure.events.length);
	}

	/**
	 * A wait counts for as much of it as lies in the span; any other sample, if its moment does.
	 * @param {Measure} measure
	 * @param {Uint8Array} isChosen By thread.
	 * @param {?Span} span
	 */
	weigh(measure, isChosen, span) {
		const { from, to } = span || { from: -Infinity, to: Infinity };
		const isMeasured = this.roles.map((_, event) => measure.events.includes(event));
		const self = new Float64Array(this.tree.size);
		const asked = new Float64Array(this.tree.size);

		for (let i = 0; i < this.time.length; i++) {
			const event = this.event[i];

			if (event === LOSS || !isMeasured[event] || !isChosen[this.thread[i]])
				continue;

			const end = this.time[i];
			const isWait = this.roles[event] === 'wait';
			const node = isWait && !measure.marksWaits ? this.tree.parent[this.node[i]] : this.node[i];
			let weight = 0;

			if (isWait && !this.isSum[i])
				weight = Math.max(Math.min(end, to) - Math.max(end - this.amount[i], from), 0);
			else if (end >= from && end <= to)
				weight = measure.unit === Unit.SAMPLES ? 1 : this.amount[i];
			self[node] += weight;
			asked[isWait ? this.asker[i] : node] += weight;
		}
		return { ...this.tree.weigh(self, measure.unit), asked };
	}
}
