// SPDX-License-Identifier: GPL-2.0-or-later
// The process tree as rows on a canvas, of which only those in sight are drawn, and the choice of
// threads and time that is made on it.
/* global Track, byId, clamp, colour, formatCount, formatDuration, hideTip, showTip */
/* exported Timeline */

// In pixels.
const ROW_HEIGHT = 18;
const RULER_HEIGHT = 52;
const NAMES_WIDTH = 290;
const RIGHT_MARGIN = 10;
const INDENT = 10;
const MAX_INDENTS = 10;
const DRAG_THRESHOLD = 4;
const MIN_VIEW_NS = 10000;

/**
 * Sizes and clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
function penFor(canvas, width, height) {
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));

	canvas.width = width * devicePixelRatio;
	canvas.height = height * devicePixelRatio;
	canvas.style.width = `${width}px`;
	canvas.style.height = `${height}px`;
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = '12px system-ui, sans-serif';
	pen.textBaseline = 'middle';
	return pen;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {string} ink
 * @param {CanvasTextAlign} align
 */
function write(pen, text, x, y, ink, align = 'left', room = 1000) {
	pen.fillStyle = colour(ink);
	pen.textAlign = align;
	pen.fillText(text, x, y, room);
}

class Timeline {
	/** @param {Trace} trace @param {Measure} measure @param {() => void} onChoice */
	constructor(trace, measure, onChoice) {
		this.trace = trace;
		this.measure = measure;
		this.onChoice = onChoice;
		this.ruler = byId('ruler', HTMLCanvasElement);
		this.canvas = byId('rows', HTMLCanvasElement);
		this.scroller = byId('scroller', HTMLElement);
		this.filter = byId('filter', HTMLInputElement);
		/** @type {Span} */
		this.view = { from: 0, to: trace.duration };
		/**
		 * The chosen time.
		 * @type {?Span}
		 */
		this.span = null;
		/**
		 * Threads; none stands for all that the filter lets through.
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
		this.rows = [];
		/** The row that was clicked last. */
		this.anchor = -1;
		/**
		 * Of the chosen threads; null when it is out of date.
		 * @type {?Track}
		 */
		this.overview = null;
		this.isDrawDue = false;

		const wanted = RULER_HEIGHT + trace.threads.length * ROW_HEIGHT + 8;

		byId('timeline', HTMLElement).style.height = `min(40vh, ${wanted}px)`;
		this.listRows();
		this.listen();
	}

	listen() {
		for (const canvas of [this.ruler, this.canvas]) {
			canvas.addEventListener('pointerdown', event => this.press(canvas, event));
			canvas.addEventListener('wheel', event => this.wheel(event), { passive: false });
		}
		this.canvas.addEventListener('mousemove', event => this.describe(event));
		this.canvas.addEventListener('mouseleave', hideTip);
		this.canvas.addEventListener('dblclick', event => this.pickFamily(event));
		this.scroller.addEventListener('scroll', () => this.drawSoon());
		this.scroller.addEventListener('keydown', event => this.step(event));
		this.filter.addEventListener('input', () => {
			this.picked.clear();
			this.listRows();
			this.changed();
		});
		byId('magnify', HTMLElement).addEventListener('click', () =>
			this.look(this.closerView() || { from: 0, to: this.trace.duration }));
		byId('clear', HTMLElement).addEventListener('click', () => this.clear());
		new ResizeObserver(() => this.look(this.view)).observe(this.scroller);
	}

	listRows() {
		const { threads, familyEnd } = this.trace;
		const query = this.filter.value.toLowerCase();

		this.rows = [];
		for (let t = 0; t < threads.length; t = this.isFolded(t) ? familyEnd[t] : t + 1) {
			const { comm, pid, tid } = threads[t];

			if (comm.toLowerCase().includes(query) || query === `${pid}` || query === `${tid}`)
				this.rows.push(t);
		}
		this.anchor = -1;
		byId('extent', HTMLElement).style.height = `${this.rows.length * ROW_HEIGHT}px`;
	}

	/** @param {number} t */
	canFold(t) {
		return !this.filter.value && this.trace.familyEnd[t] > t + 1;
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

	/** By thread. */
	chosen() {
		const isChosen = new Uint8Array(this.trace.threads.length);

		if (!this.picked.size && !this.filter.value)
			return isChosen.fill(1);
		for (const t of this.picked.size ? this.picked : this.rows)
			isChosen[t] = 1;
		return isChosen;
	}

	changed() {
		this.look(this.view);
		this.onChoice();
	}

	clear() {
		this.picked.clear();
		this.span = null;
		this.filter.value = '';
		this.view = { from: 0, to: this.trace.duration };
		this.listRows();
		this.changed();
	}

	/** @param {Span} view */
	look(view) {
		const length = clamp(view.to - view.from, MIN_VIEW_NS, Math.max(this.trace.duration, MIN_VIEW_NS));
		const from = clamp(view.from, 0, this.trace.duration - length);

		this.view = { from, to: from + length };
		this.overview = null;
		this.draw();
	}

	/**
	 * The chosen time, or else the lives of the picked threads; null unless it is less than is in view.
	 * @returns {?Span}
	 */
	closerView() {
		const lives = [...this.picked].map(t => this.trace.lifeOf(t));
		const span = this.span || lives.length && lives.reduce((a, b) =>
			({ from: Math.min(a.from, b.from), to: Math.max(a.to, b.to) }));

		return span && this.view.to - this.view.from > 1.01 * Math.max(span.to - span.from, MIN_VIEW_NS) ?
			span : null;
	}

	trackWidth() {
		return Math.max(this.scroller.clientWidth - NAMES_WIDTH - RIGHT_MARGIN, 1);
	}

	/** @param {number} x */
	timeAt(x) {
		const { from, to } = this.view;

		return from + (to - from) * clamp((x - NAMES_WIDTH) / this.trackWidth(), 0, 1);
	}

	/** @param {number} time */
	xAt(time) {
		const { from, to } = this.view;

		return NAMES_WIDTH + this.trackWidth() * clamp((time - from) / (to - from), 0, 1);
	}

	/** @param {MouseEvent} event */
	rowAt(event) {
		return Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT);
	}

	/** @param {number} t */
	indentOf(t) {
		return 12 + INDENT * Math.min(this.trace.threads[t].depth, MAX_INDENTS);
	}

	/**
	 * A drag chooses time; a click, threads.
	 * @param {HTMLElement} canvas
	 * @param {PointerEvent} down
	 */
	press(canvas, down) {
		const startX = down.offsetX;
		let isDrag = false;

		if (down.button)
			return;
		canvas.setPointerCapture(down.pointerId);
		canvas.onpointermove = ({ offsetX }) => {
			const [from, to] = [this.timeAt(startX), this.timeAt(offsetX)].sort((a, b) => a - b);

			isDrag = isDrag || (Math.abs(offsetX - startX) >= DRAG_THRESHOLD && from < to);
			if (isDrag) {
				this.span = from < to ? { from, to } : null;
				this.drawSoon();
			}
		};
		canvas.onpointerup = canvas.onpointercancel = up => {
			canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
			if (!isDrag && canvas === this.ruler)
				this.span = null;
			else if (!isDrag && up.type === 'pointerup')
				this.click(up);
			this.changed();
		};
	}

	/** @param {MouseEvent} event @param {number} t */
	isOnArrow(event, t) {
		return this.canFold(t) && Math.abs(event.offsetX - this.indentOf(t) - 4) < 8;
	}

	/** @param {MouseEvent} event */
	click(event) {
		const row = this.rowAt(event);

		if (row >= this.rows.length)
			this.picked.clear();
		else if (this.isOnArrow(event, this.rows[row]))
			this.fold(row, !this.isFolded(this.rows[row]));
		else
			this.pick(row, event);
	}

	/** @param {number} row @param {boolean} isFolded */
	fold(row, isFolded) {
		if (isFolded)
			this.folded.add(this.rows[row]);
		else
			this.folded.delete(this.rows[row]);
		this.listRows();
		this.anchor = row;
	}

	/** @param {number} row @param {MouseEvent | KeyboardEvent} keys */
	pick(row, keys) {
		const adds = keys.ctrlKey || keys.metaKey;
		const other = keys.shiftKey && this.anchor >= 0 ? this.anchor : row;
		const threads = this.rows.slice(Math.min(row, other), Math.max(row, other) + 1)
			.flatMap(t => this.threadsOf(t));
		const undoes = keys instanceof MouseEvent && threads.every(t => this.picked.has(t)) &&
			(adds || threads.length === this.picked.size);

		if (!adds && !keys.shiftKey)
			this.picked.clear();
		for (const t of threads)
			this.picked[undoes ? 'delete' : 'add'](t);
		this.anchor = row;
	}

	/** @param {MouseEvent} event */
	pickFamily(event) {
		const t = this.rows[this.rowAt(event)];

		if (t === undefined || this.isOnArrow(event, t))
			return;
		this.picked = new Set(this.threadsOf(t, true));
		this.changed();
	}

	/** @param {KeyboardEvent} event */
	step(event) {
		const move = ['ArrowUp', '', 'ArrowDown'].indexOf(event.key) - 1;
		const row = clamp(this.anchor + (Math.abs(move) === 1 ? move : 0), 0, this.rows.length - 1);
		const top = row * ROW_HEIGHT;

		if (!event.key.startsWith('Arrow') || !this.rows.length)
			return;
		event.preventDefault();
		if (Math.abs(move) !== 1)
			this.fold(row, event.key === 'ArrowLeft');
		this.pick(row, event);
		this.scroller.scrollTop =
			clamp(this.scroller.scrollTop, top + ROW_HEIGHT - this.scroller.clientHeight, top);
		this.changed();
	}

	/**
	 * With Ctrl it zooms about the pointer; sideways, it pans.
	 * @param {WheelEvent} event
	 */
	wheel(event) {
		const { from, to } = this.view;
		const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;

		if (event.ctrlKey || event.metaKey) {
			const at = this.timeAt(event.offsetX);
			const factor = 1.003 ** event.deltaY;

			this.look({ from: at - (at - from) * factor, to: at + (to - at) * factor });
		} else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
			const shift = sideways * (to - from) / this.trackWidth();

			this.look({ from: from + shift, to: to + shift });
		} else {
			return;
		}
		event.preventDefault();
	}

	/** @param {MouseEvent} event */
	describe(event) {
		const t = this.rows[this.rowAt(event)];

		if (t === undefined || event.buttons) {
			hideTip();
			return;
		}

		const { comm, pid, tid, cpu, lost, status, signal } = this.trace.threads[t];
		const life = this.trace.lifeOf(t);
		const from = Math.max(life.from, 0);
		const to = clamp(life.to, from, this.trace.duration);
		const track = new Track(this.trace, { from, to: to + 1 }, 1);
		const time = (/** @type {Float32Array} */ state) => formatDuration(state[0] * (to - from));

		track.add(t, this.measure);
		showTip(event, comm, [
			`pid ${pid}, tid ${tid}`,
			`from ${formatDuration(from)} for ${formatDuration(to - from)}`,
			cpu !== undefined ? `ran for ${formatDuration(cpu)} in all` : '',
			track.blocked[0] ? `blocked for ${time(track.blocked)}` : '',
			track.runnable[0] ? `waited for a CPU for ${time(track.runnable)}` : '',
			lost || track.lost[0] ? `lost ${formatCount(lost || track.lost[0], 'sample')}` : '',
			signal ? `killed by signal ${signal}` : status ? `exit status ${status}` : '',
			this.isFolded(t) ? `and ${formatCount(this.threadsOf(t).length - 1, 'more thread')}` : '',
		]);
	}

	drawSoon() {
		if (!this.isDrawDue)
			requestAnimationFrame(() => this.draw());
		this.isDrawDue = true;
	}

	draw() {
		const width = this.scroller.clientWidth;
		const height = Math.min(this.scroller.clientHeight, this.rows.length * ROW_HEIGHT);
		const pen = penFor(this.canvas, width, height);
		const scrolled = Math.round(this.scroller.scrollTop);
		const magnify = byId('magnify', HTMLButtonElement);
		const isZoomed = this.view.to - this.view.from < this.trace.duration;

		this.isDrawDue = false;
		for (let row = Math.floor(scrolled / ROW_HEIGHT); row < this.rows.length; row++) {
			if (row * ROW_HEIGHT - scrolled >= height)
				break;
			this.drawRow(pen, this.rows[row], row * ROW_HEIGHT - scrolled, width);
		}
		this.drawSpan(pen, height);
		this.drawRuler(penFor(this.ruler, width, RULER_HEIGHT));
		magnify.textContent = isZoomed && !this.closerView() ? 'Zoom out' : 'Zoom to selection';
		magnify.disabled = !isZoomed && !this.closerView();
		byId('clear', HTMLButtonElement).disabled = !this.span && !this.picked.size && !this.filter.value;
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} t
	 * @param {number} top
	 * @param {number} width
	 */
	drawRow(pen, t, top, width) {
		const { threads } = this.trace;
		const members = this.threadsOf(t);
		const track = new Track(this.trace, this.view, this.trackWidth());
		const indent = this.indentOf(t);
		const middle = top + ROW_HEIGHT / 2;
		const cpu = members.reduce((sum, member) => sum + (threads[member].cpu || 0), 0);
		const ink = members.some(member => threads[member].lost) ? 'lost' : 'text';

		if (this.picked.has(t)) {
			pen.fillStyle = colour('chosen');
			pen.fillRect(0, top, width, ROW_HEIGHT);
		}
		if (this.canFold(t))
			write(pen, this.isFolded(t) ? '▸' : '▾', indent, middle, 'quiet');
		write(pen, threads[t].comm, indent + 12, middle, ink, 'left', NAMES_WIDTH - indent - 128);
		write(pen, `${threads[t].tid}`, NAMES_WIDTH - 66, middle, 'quiet', 'right', 48);
		write(pen, cpu ? formatDuration(cpu) : '', NAMES_WIDTH - 8, middle, 'quiet', 'right', 52);
		for (const member of members)
			track.add(member, this.measure);
		pen.translate(NAMES_WIDTH, 0);
		track.paintStates(pen, top + 3, ROW_HEIGHT - 6);
		pen.translate(-NAMES_WIDTH, 0);
	}

	/** @param {CanvasRenderingContext2D} pen @param {number} height */
	drawSpan(pen, height) {
		if (!this.span)
			return;

		const [left, right] = [this.xAt(this.span.from), this.xAt(this.span.to)].map(Math.round);

		pen.fillStyle = colour('range');
		pen.globalCompositeOperation = 'destination-over';
		pen.fillRect(left, 0, right - left, height);
		pen.globalCompositeOperation = 'source-over';
		pen.fillStyle = colour('hit');
		for (const x of left < right ? [left, right - 1] : [])
			pen.fillRect(x, 0, 1, height);
	}

	/** @param {CanvasRenderingContext2D} pen */
	drawTicks(pen) {
		const { from, to } = this.view;
		const least = 90 * (to - from) / this.trackWidth();
		const power = 10 ** Math.floor(Math.log10(least));
		const step = power * ([1, 2, 5].find(factor => factor * power >= least) || 10);

		for (let tick = Math.ceil(from / step); tick * step <= to; tick++) {
			const x = Math.round(this.xAt(tick * step));
			const text = formatDuration(tick * step, step);

			pen.fillStyle = colour('rule');
			pen.fillRect(x, 3, 1, RULER_HEIGHT);
			if (x + pen.measureText(text).width < this.xAt(to))
				write(pen, text, x + 4, 10, 'quiet');
		}
	}

	/** @param {CanvasRenderingContext2D} pen */
	drawRuler(pen) {
		const showsHits = this.trace.roles[this.measure.events[0]] === 'hit';
		const overview = this.overview || new Track(this.trace, this.view, this.trackWidth());

		if (!this.overview)
			this.chosen().forEach((isChosen, t) => isChosen && overview.add(t, this.measure, false));
		this.overview = overview;
		this.drawTicks(pen);
		pen.translate(NAMES_WIDTH, 0);

		const peak = overview.paintChart(pen, 20, RULER_HEIGHT - 23, showsHits ? 'hits' : 'running');

		pen.translate(-NAMES_WIDTH, 0);
		write(pen, 'Drag to select time', 12, 10, 'quiet');
		write(pen, formatCount(peak, showsHits ? 'sample' : 'CPU'), NAMES_WIDTH - 8, 22, 'quiet', 'right');
		write(pen, 'Thread', 12, RULER_HEIGHT - 9, 'text');
		write(pen, 'tid', NAMES_WIDTH - 66, RULER_HEIGHT - 9, 'text', 'right');
		write(pen, 'Ran', NAMES_WIDTH - 8, RULER_HEIGHT - 9, 'text', 'right');
		pen.fillStyle = colour('rule');
		pen.fillRect(0, RULER_HEIGHT - 1, this.scroller.clientWidth, 1);
		this.drawSpan(pen, RULER_HEIGHT);
	}
}
