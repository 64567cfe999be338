// SPDX-License-Identifier: GPL-2.0-or-later
// Draws the timeline: a ruler with the sum of the chosen threads, and the rows that are in sight.
/* global Track, byId, clamp, colour, formatCount, formatDuration, penFor, write */
/* exported TimelineView */

// In pixels.
const ROW_HEIGHT = 18;
const RULER_HEIGHT = 52;
const TID_MARGIN = 66;
const TID_WIDTH = 50;
const RAN_MARGIN = 8;
const LEAST_WIDTH_FOR_TIDS = 250;
const INDENT = 10;

const MAX_INDENTS = 10;

class TimelineView {
	/** @param {ThreadRows} rows @param {TimeAxis} axis @param {Measure} measure */
	constructor(rows, axis, measure) {
		this.trace = rows.trace;
		this.rows = rows;
		this.axis = axis;
		this.measure = measure;
		this.ruler = byId('ruler', HTMLCanvasElement);
		this.canvas = byId('rows', HTMLCanvasElement);
		this.scroller = axis.scroller;
		/**
		 * The chosen time.
		 * @type {?Span}
		 */
		this.span = null;
		/**
		 * Of the chosen threads; null when it is out of date.
		 * @type {?Track}
		 */
		this.overview = null;
		this.isDrawDue = false;

		const wanted = RULER_HEIGHT + this.trace.threads.length * ROW_HEIGHT + 8;

		byId('timeline', HTMLElement).style.height = `min(40vh, ${wanted}px)`;
	}

	/** @param {MouseEvent} event */
	rowAt(event) {
		return Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT);
	}

	/** @param {number} t */
	indentOf(t) {
		const most = this.rows.order === 'tree' ? Math.min(MAX_INDENTS, this.axis.left() / 50) : 0;

		return 12 + INDENT * Math.min(this.trace.threads[t].depth, most);
	}

	/** @param {MouseEvent} event @param {number} t */
	isOnArrow(event, t) {
		return this.rows.canFold(t) && Math.abs(event.offsetX - this.indentOf(t) - 4) < 8;
	}

	/** @param {number} row */
	scrollTo(row) {
		const top = row * ROW_HEIGHT;

		this.scroller.scrollTop =
			clamp(this.scroller.scrollTop, top + ROW_HEIGHT - this.scroller.clientHeight, top);
	}

	/** After a change of rows, measure or size. */
	refresh() {
		byId('extent', HTMLElement).style.height = `${this.rows.shown.length * ROW_HEIGHT}px`;
		this.overview = null;
		this.draw();
	}

	drawSoon() {
		if (!this.isDrawDue)
			requestAnimationFrame(() => this.draw());
		this.isDrawDue = true;
	}

	draw() {
		const { shown } = this.rows;
		const width = this.scroller.clientWidth;
		const height = Math.min(this.scroller.clientHeight, shown.length * ROW_HEIGHT);
		const pen = penFor(this.canvas, width, height);
		const scrolled = Math.round(this.scroller.scrollTop);
		const end = Math.min(Math.ceil((scrolled + height) / ROW_HEIGHT), shown.length);

		this.isDrawDue = false;
		for (let row = Math.floor(scrolled / ROW_HEIGHT); row < end; row++)
			this.drawRow(pen, shown[row], row * ROW_HEIGHT - scrolled, width);
		this.drawSpan(pen, height);
		this.drawRuler(penFor(this.ruler, width, RULER_HEIGHT));
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} t
	 * @param {number} top
	 * @param {number} width
	 */
	drawRow(pen, t, top, width) {
		const { threads } = this.trace;
		const members = this.rows.threadsOf(t);
		const track = new Track(this.trace, this.axis.view, this.axis.width());
		const indent = this.indentOf(t);
		const middle = top + ROW_HEIGHT / 2;
		const size = this.rows.sizeOf(t);
		const left = this.axis.left();
		const hasTids = left >= LEAST_WIDTH_FOR_TIDS;
		const ink = members.some(member => threads[member].lost) ? 'lost' : 'text';

		if (this.rows.picked.has(t)) {
			pen.fillStyle = colour('chosen');
			pen.fillRect(0, top, width, ROW_HEIGHT);
		}
		if (this.rows.canFold(t))
			write(pen, this.rows.isFolded(t) ? '▸' : '▾', indent, middle, 'quiet');
		this.drawName(pen, t, indent + 12, middle, left - TID_MARGIN - (hasTids ? TID_WIDTH : 0), ink);
		if (hasTids)
			write(pen, `${threads[t].tid}`, left - TID_MARGIN, middle, 'quiet', 'right', TID_WIDTH - 2);
		write(pen, size ? formatDuration(size) : '', left - RAN_MARGIN, middle, 'quiet', 'right', 52);
		for (const member of members)
			track.add(member, this.measure);
		pen.translate(left, 0);
		track.paintStates(pen, top + 3, ROW_HEIGHT - 6);
		pen.translate(-left, 0);
	}

	/**
	 * With as much of its command line as fits. Operands tell more than flags do, so those go first.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} t
	 * @param {number} x
	 * @param {number} y
	 * @param {number} right
	 * @param {string} ink
	 */
	drawName(pen, t, x, y, right, ink) {
		const { comm, cmdline = '' } = this.trace.threads[t];
		const after = x + pen.measureText(`${comm} `).width;
		const words = cmdline.split(' ').slice(1);
		const operands = words.filter((word, i) =>
			!word.startsWith('-') && (/\w\.\w+$/.test(word) || !(words[i - 1] || '').startsWith('-')));
		const fits = (/** @type {string} */ text) => after + pen.measureText(text).width <= right;
		let text = words.join(' ');

		if (!fits(text) && operands.length)
			text = [...new Set(operands.map(word => word.replace(/.*\/(?=.)/, '')))].join(' ');
		while (text.length > 1 && !fits(text))
			text = `${text.slice(0, Math.min(text.length - 2, 120))}…`;
		write(pen, comm, x, y, ink, 'left', right - x);
		if (fits(text))
			write(pen, text, after, y, 'quiet');
	}

	/** @param {CanvasRenderingContext2D} pen @param {number} height */
	drawSpan(pen, height) {
		if (!this.span)
			return;

		const [left, right] = [this.axis.xAt(this.span.from), this.axis.xAt(this.span.to)].map(Math.round);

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
		const { from, to } = this.axis.view;
		const least = 90 * (to - from) / this.axis.width();
		const power = 10 ** Math.floor(Math.log10(least));
		const step = power * ([1, 2, 5].find(factor => factor * power >= least) || 10);

		for (let tick = Math.ceil(from / step); tick * step <= to; tick++) {
			const x = Math.round(this.axis.xAt(tick * step));
			const text = formatDuration(tick * step, step);

			pen.fillStyle = colour('rule');
			pen.fillRect(x, 3, 1, RULER_HEIGHT);
			if (x + pen.measureText(text).width < this.axis.xAt(to))
				write(pen, text, x + 4, 10, 'quiet');
		}
	}

	sumChosen() {
		const sum = new Track(this.trace, this.axis.view, this.axis.width());

		this.rows.chosen().forEach((isChosen, t) => isChosen && sum.add(t, this.measure, false));
		return sum;
	}

	/** @param {CanvasRenderingContext2D} pen */
	drawRuler(pen) {
		const showsHits = this.trace.roles[this.measure.events[0]] === 'hit';
		const left = this.axis.left();

		this.overview = this.overview || this.sumChosen();
		this.drawTicks(pen);
		pen.translate(left, 0);

		const peak = this.overview.paintChart(pen, 20, RULER_HEIGHT - 23, showsHits ? 'hits' : 'running');

		pen.translate(-left, 0);
		write(pen, 'Drag to select time', 12, 10, 'quiet');
		write(pen, formatCount(peak, showsHits ? 'sample' : 'CPU'), left - RAN_MARGIN, 22, 'quiet', 'right');
		write(pen, 'Thread', 12, RULER_HEIGHT - 9, 'text');
		if (left >= LEAST_WIDTH_FOR_TIDS)
			write(pen, 'tid', left - TID_MARGIN, RULER_HEIGHT - 9, 'text', 'right');
		write(pen, this.rows.order === 'elapsed' ? 'Lived' : 'Ran', left - RAN_MARGIN, RULER_HEIGHT - 9, 'text',
			'right');
		pen.fillStyle = colour('rule');
		pen.fillRect(0, RULER_HEIGHT - 1, this.scroller.clientWidth, 1);
		this.drawSpan(pen, RULER_HEIGHT);
	}
}
