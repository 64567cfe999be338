// SPDX-License-Identifier: GPL-2.0-or-later
// What the timeline's tooltip says of a thread.
/* global Track, clamp, formatCount, formatDuration */
/* exported describeThread */

/** @param {ThreadRows} rows @param {number} t A thread. @param {Measure} measure */
function describeThread(rows, t, measure) {
	const { trace } = rows;
	const { pid, tid, cmdline, cpu, lost, status, signal } = trace.threads[t];
	const life = trace.lifeOf(t);
	const from = Math.max(life.from, 0);
	const to = clamp(life.to, from, trace.duration);
	// A track of one column adds up the whole life.
	const track = new Track(trace, { from, to: to + 1 }, 1);
	const time = (/** @type {Float32Array} */ state) => formatDuration(state[0] * (to - from));

	track.add(t, measure);
	return [
		`pid ${pid}, tid ${tid}`,
		cmdline || '',
		`from ${formatDuration(from)} for ${formatDuration(to - from)}`,
		cpu !== undefined ? `ran for ${formatDuration(cpu)} in all` : '',
		track.blocked[0] ? `blocked for ${time(track.blocked)}` : '',
		track.runnable[0] ? `waited for a CPU for ${time(track.runnable)}` : '',
		lost || track.lost[0] ? `lost ${formatCount(lost || track.lost[0], 'sample')}` : '',
		signal ? `killed by ${signal}` : status ? `exit status ${status}` : '',
		rows.isFolded(t) ? `and ${formatCount(rows.threadsOf(t).length - 1, 'more thread')}` : '',
	].filter(Boolean);
}
