// SPDX-License-Identifier: GPL-2.0-or-later
// The HTML page's own script: a choice on the timeline redraws the flame graph and the table.
/* global Flame, Fragment, FunctionTable, KIND_WORDS, Timeline, Trace, Unit, addToLegend, byId, element,
   formatCount, formatDuration, formatNumber, formatWeight, readPacked, showWarnings, start */

/** More would make no command line. */
const MOST_TIDS = 100;

/** @param {Trace} trace */
function showHeader(trace) {
	const { subject, recorded, lost, warnings } = trace.facts;
	const samples = trace.samplesByEvent.reduce((sum, count) => sum + count, 0);
	const processes = new Set(trace.threads.map(thread => thread.pid)).size;
	const byEvent = trace.samplesByEvent.flatMap((count, event) =>
		count ? [`${formatNumber(count)} ${trace.facts.events[event].name}`] : []);

	byId('subject', HTMLElement).textContent = subject;
	byId('summary', HTMLElement).textContent = [
		formatDuration(trace.duration),
		formatCount(processes, 'process', 'processes'),
		formatCount(trace.threads.length, 'thread'),
		formatCount(samples, 'sample') + (samples < recorded ? ` of ${formatNumber(recorded)}` : ''),
	].join(' · ') + (byEvent.length > 1 ? ` (${byEvent.join(', ')})` : '');
	byId('lost', HTMLElement).textContent = lost ? `${formatCount(lost, 'sample')} lost` : '';
	showWarnings(warnings);
}

/** @param {Trace} trace */
function showLegends(trace) {
	const has = (/** @type {string} */ role) =>
		trace.roles.some((its, event) => its === role && trace.samplesByEvent[event]);
	const states = {
		running: has('clock') && 'running',
		runnable: has('wait') && 'waiting for a CPU',
		blocked: has('wait') && 'blocked',
		alive: has('wait') ? 'no sample' : 'no sample (record with --off-cpu to see waits)',
		hit: has('hit') && 'event',
		lost: 'samples lost',
	};

	for (const [state, words] of Object.entries(states)) {
		if (words)
			addToLegend('states', words, { fill: `var(--${state})` });
	}
	for (const kind of ['user', 'kernel', 'jit', 'python', 'java', 'unknown']) {
		if (trace.tree.labels.some(label => label.kind === kind))
			addToLegend('kinds', KIND_WORDS[kind], { class: kind });
	}
}

/** @param {TimelineView} view @param {Uint8Array} isChosen @param {Weights} weights */
function showChoice({ trace, span }, isChosen, weights) {
	const count = isChosen.reduce((sum, one) => sum + one, 0);
	const only = trace.threads[isChosen.indexOf(1)];
	const step = span ? (span.to - span.from) / 100 : 0;
	const empty = byId('empty', HTMLElement);
	const flags = byId('flags', HTMLInputElement);

	byId('selection', HTMLElement).textContent =
		`${formatWeight(weights.total[0], weights.unit)} in ` +
		(count === 1 ? `${only.comm} (${only.tid})` : formatCount(count, 'thread')) +
		(span ? `, from ${formatDuration(span.from, step)} to ${formatDuration(span.to, step)}` : '');
	flags.value = [
		span && `--time ${trace.secondsAt(span.from)},${trace.secondsAt(span.to)}`,
		count && count < isChosen.length && count <= MOST_TIDS &&
			`--tid ${trace.threads.filter((_, t) => isChosen[t]).map(({ tid }) => tid)}`,
	].filter(Boolean).join(' ');
	flags.hidden = !flags.value;
	empty.hidden = weights.total[0] > 0;
	empty.textContent = trace.facts.recorded ? 'No samples match the selection' : 'The recording has no samples';
}

start(async () => {
	const trace = new Trace(JSON.parse(byId('facts', Element).textContent || ''), await readPacked());
	const measures = trace.measures();
	const menu = byId('measure', HTMLSelectElement);
	const measure = () => measures[menu.selectedIndex] || { name: '', events: [], unit: Unit.SAMPLES };
	const firstMeasure = trace.facts.opensOnWall ? measures.length - 1 : 0;

	showHeader(trace);
	showLegends(trace);
	menu.append(...measures.map(({ name }) => element('option', name)));
	menu.hidden = !measures.length;
	byId('flags', HTMLInputElement).addEventListener('focus', () => byId('flags', HTMLInputElement).select());

	/** @type {Flame} */
	const flame = new Flame(trace.tree, {
		width: () => byId('graph', HTMLElement).clientWidth,
		setHeight: height => byId('picture', Element).setAttribute('height', `${height}`),
		onSearch: () => table.followSearch(),
		onChange: () => fragment.save(),
	});
	/** @type {FunctionTable} */
	const table = new FunctionTable(flame);
	/** @type {Timeline} */
	const timeline = new Timeline(trace, measure(), () => {
		const isChosen = timeline.rows.chosen();

		flame.show(trace.weigh(timeline.view.measure, isChosen, timeline.view.span));
		table.draw();
		showChoice(timeline.view, isChosen, flame.weights);
	}, () => fragment.save());
	/** @type {Fragment} */
	const fragment = new Fragment(() => ({
		measure: menu.selectedIndex === firstMeasure ? '' : measure().name,
		...timeline.describeView(),
		...flame.describeView(),
		by: table.order === 'self' ? '' : table.order,
		function: table.marked < 0 ? '' : `${table.marked}`,
	}), view => {
		const named = measures.findIndex(({ name }) => name === view.get('measure'));
		const label = Number(view.get('function') || -1);

		menu.selectedIndex = named < 0 ? firstMeasure : named;
		timeline.view.measure = measure();
		table.order = view.get('by') === 'total' ? 'total' : 'self';
		timeline.restoreView(view);
		flame.restoreView(view);
		if (trace.tree.labels[label])
			table.choose(label);
	});

	menu.addEventListener('change', () => {
		timeline.view.measure = measure();
		timeline.changed();
	});
	fragment.restore();
});
