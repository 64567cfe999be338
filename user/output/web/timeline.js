// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the pointer and the keys into a choice of threads and time on the timeline.
/* global ThreadRows, TimeAxis, TimelineView, Waits, byId, clamp, describeThread, hideTip, indexesFrom, showTip,
   spanFrom, textOfIndexes, textOfSpan */
/* exported Timeline */

// In pixels.
const DRAG_THRESHOLD = 4;

/** An arrow key moves the chosen time, or its end, by one part in so many of the view. */
const TIME_STEPS = 20;

/** Each arrow key moves by some rows, or else folds or unfolds one. */
const ARROWS = new Map([['ArrowUp', -1], ['ArrowDown', 1], ['ArrowLeft', 0], ['ArrowRight', 0]]);

class Timeline {
	/** @param {Trace} trace @param {Measure} measure @param {() => void} onChoice @param {() => void} onLook */
	constructor(trace, measure, onChoice, onLook) {
		this.trace = trace;
		this.onChoice = onChoice;
		this.onLook = onLook;
		this.waits = new Waits(trace);
		/** The wait that the pointer is on, or that it has clicked; else -1. */
		this.pointedWait = this.clickedWait = -1;
		this.rows = new ThreadRows(trace);
		this.axis = new TimeAxis(trace.duration, byId('scroller', HTMLElement));
		this.view = new TimelineView(this.rows, this.axis, measure);
		this.filter = byId('filter', HTMLInputElement);
		this.zoomButton = byId('magnify', HTMLButtonElement);
		this.clearButton = byId('clear', HTMLButtonElement);
		this.order = byId('order', HTMLSelectElement);
		this.wakerButton = byId('waker', HTMLButtonElement);
		this.wakerButton.hidden = !trace.waker.some(Boolean);
		this.listen();
	}

	listen() {
		const { ruler, canvas, scroller } = this.view;

		for (const target of [ruler, canvas]) {
			target.addEventListener('pointerdown', event => this.press(target, event));
			target.addEventListener('wheel', event => this.wheel(event), { passive: false });
		}
		canvas.addEventListener('mousemove', event => this.hover(event));
		canvas.addEventListener('mouseleave', () => {
			this.pointedWait = -1;
			hideTip();
		});
		ruler.addEventListener('keydown', event => this.stepInTime(event));
		canvas.addEventListener('dblclick', event => this.doubleClick(event));
		scroller.addEventListener('scroll', () => this.view.drawSoon());
		scroller.addEventListener('keydown', event => this.step(event));
		this.filter.addEventListener('input', () => {
			this.rows.filter(this.filter.value);
			this.changed();
		});
		this.filter.addEventListener('keydown', event => {
			if (event.key !== 'Escape')
				return;
			event.preventDefault();
			this.rows.filter(this.filter.value = '');
			this.changed();
		});
		this.order.addEventListener('change', () => {
			this.rows.order = this.order.value;
			this.rows.list();
			scroller.scrollTop = 0;
			this.changed();
		});
		this.wakerButton.addEventListener('click', () => this.goToWaker(this.chosenWait()));
		window.addEventListener('keydown', event => {
			const isTyped = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;

			if (event.key.toLowerCase() === 'w' && !isTyped && !event.ctrlKey && !event.metaKey)
				this.goToWaker(this.pointedWait < 0 ? this.chosenWait() : this.pointedWait);
		});
		window.addEventListener('resize', () => this.view.refresh());
		this.zoomButton.addEventListener('click', () => this.look(this.closerView() || this.axis.whole));
		this.clearButton.addEventListener('click', () => this.clear());
		new ResizeObserver(() => this.view.refresh()).observe(scroller);
	}

	changed() {
		this.look(this.axis.view);
		this.onChoice();
	}

	describeView() {
		const { rows, axis } = this;

		return {
			time: textOfSpan(this.view.span),
			view: axis.isZoomed() ? textOfSpan(axis.view) : '',
			filter: this.filter.value,
			order: rows.order === 'tree' ? '' : rows.order,
			threads: textOfIndexes(rows.picked),
			folded: textOfIndexes(rows.folded),
		};
	}

	/** @param {URLSearchParams} view */
	restoreView(view) {
		const { rows, trace } = this;
		const span = spanFrom(view.get('time'));

		this.order.value = rows.order = ['elapsed', 'cpu'].find(order => order === view.get('order')) || 'tree';
		rows.folded = new Set(indexesFrom(view.get('folded'), trace.threads.length));
		rows.filter(this.filter.value = view.get('filter') || '');
		rows.picked = new Set(indexesFrom(view.get('threads'), trace.threads.length));
		this.view.span = span && trace.spanOf(span.from, span.to);
		this.axis.look(spanFrom(view.get('view')) || this.axis.whole);
		this.changed();
		if (rows.picked.size)
			this.view.scrollTo(rows.shown.findIndex(t => rows.picked.has(t)));
	}

	/** The one that was clicked, or else the longest of the one picked thread that a thread has ended. */
	chosenWait() {
		const [t] = this.rows.picked;

		if (this.rows.picked.size !== 1)
			return -1;
		return this.clickedWait >= 0 && this.trace.thread[this.clickedWait] === t ? this.clickedWait :
			this.waits.longest(t, this.view.span || this.axis.view, true);
	}

	/**
	 * Chooses the waker, and the time for which it was waited for.
	 * @param {number} wait
	 */
	goToWaker(wait) {
		const { rows, trace } = this;
		const t = this.waits.wakerOf(wait);

		if (t < 0)
			return;
		if (!rows.shown.includes(t)) {
			rows.folded.clear();
			rows.filter(this.filter.value = '');
		}
		rows.picked = new Set([t]);
		rows.anchor = rows.shown.indexOf(t);
		this.pointedWait = this.clickedWait = -1;
		this.view.span = trace.spanOf(trace.time[wait] - trace.amount[wait], this.waits.wokenAt(wait) + 1000);
		hideTip();
		this.changed();
		this.view.scrollTo(rows.anchor);
	}

	/**
	 * On the ruler: the arrows move the chosen time, or with Shift its end. Enter zooms, and Delete clears.
	 * @param {KeyboardEvent} event
	 */
	stepInTime(event) {
		const { view } = this.axis;
		const step = Math.max((view.to - view.from) / TIME_STEPS, 1000);
		const move = step * (Number(event.key === 'ArrowRight') - Number(event.key === 'ArrowLeft'));
		const { from, to } = this.view.span || { from: view.from - move, to: view.from + step - move };
		const shift = clamp(move, -from, this.trace.duration - to);

		if (move && event.shiftKey && this.view.span)
			this.view.span = this.trace.spanOf(from, Math.max(to + move, from + step));
		else if (move)
			this.view.span = this.trace.spanOf(from + shift, to + shift);
		else if (event.key === 'Enter')
			this.axis.look(this.closerView() || this.axis.whole);
		else if (event.key === 'Delete' || event.key === 'Backspace')
			this.view.span = null;
		else
			return;
		event.preventDefault();
		this.changed();
	}

	/** @param {MouseEvent} event @param {number} t */
	waitAt(event, t) {
		const [from, to] = [-1, 1].map(side => this.axis.timeAt(event.offsetX + side));

		return this.rows.isFolded(t) ? -1 : this.waits.longest(t, { from, to });
	}

	clear() {
		this.filter.value = '';
		this.rows.filter('');
		this.view.span = null;
		this.axis.look(this.axis.whole);
		this.changed();
	}

	/** @param {Span} span */
	look(span) {
		this.axis.look(span);
		this.view.refresh();

		const isZoomed = this.axis.isZoomed();
		const closer = this.closerView();

		this.zoomButton.textContent = isZoomed && !closer ? 'Zoom out' : 'Zoom to selection';
		this.zoomButton.disabled = !isZoomed && !closer;
		this.clearButton.disabled = !this.view.span && !this.rows.isNarrowed();
		this.wakerButton.disabled = this.waits.wakerOf(this.chosenWait()) < 0;
		this.onLook();
	}

	/** The chosen time, or else the lives of the picked threads; null unless it is less than is in view. */
	closerView() {
		const span = this.view.span || this.rows.pickedLives();

		return span && this.axis.canZoomTo(span) ? span : null;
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
			const [from, to] = [startX, offsetX].map(x => this.axis.timeAt(x)).sort((a, b) => a - b);

			isDrag = isDrag || (Math.abs(offsetX - startX) >= DRAG_THRESHOLD && from < to);
			if (isDrag) {
				this.view.span = this.trace.spanOf(from, to);
				this.view.drawSoon();
			}
		};
		canvas.onpointerup = canvas.onpointercancel = up => {
			canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
			if (!isDrag && canvas === this.view.ruler)
				this.view.span = null;
			else if (!isDrag && up.type === 'pointerup')
				this.click(up);
			this.changed();
		};
	}

	/** @param {MouseEvent} event */
	click(event) {
		const row = this.view.rowAt(event);
		const t = this.rows.shown[row];

		this.clickedWait = t === undefined ? -1 : this.waitAt(event, t);
		if (t === undefined)
			this.rows.picked.clear();
		else if (this.view.isOnArrow(event, t))
			this.rows.fold(row, !this.rows.isFolded(t));
		else
			this.rows.pick(row, event);
	}

	/** @param {MouseEvent} event */
	doubleClick(event) {
		const t = this.rows.shown[this.view.rowAt(event)];

		if (t === undefined || this.view.isOnArrow(event, t))
			return;
		this.rows.pickFamily(t);
		this.changed();
	}

	/** @param {KeyboardEvent} event */
	step(event) {
		const { rows } = this;
		const move = ARROWS.get(event.key);

		if (move === undefined || !rows.shown.length)
			return;

		const row = clamp(rows.anchor + move, 0, rows.shown.length - 1);

		event.preventDefault();
		if (!move)
			rows.fold(row, event.key === 'ArrowLeft');
		rows.pick(row, event);
		this.changed();
		this.view.scrollTo(row);
	}

	/**
	 * With Ctrl it zooms about the pointer; sideways, it pans.
	 * @param {WheelEvent} event
	 */
	wheel(event) {
		const { from, to } = this.axis.view;
		const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;

		if (event.ctrlKey || event.metaKey) {
			const at = this.axis.timeAt(event.offsetX);
			const factor = 1.003 ** event.deltaY;

			this.look({ from: at - (at - from) * factor, to: at + (to - at) * factor });
		} else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
			const shift = sideways * (to - from) / this.axis.width();

			this.look({ from: from + shift, to: to + shift });
		} else {
			return;
		}
		event.preventDefault();
	}

	/** @param {MouseEvent} event */
	hover(event) {
		const t = this.rows.shown[this.view.rowAt(event)];

		this.pointedWait = t === undefined ? -1 : this.waitAt(event, t);
		if (t === undefined || event.buttons) {
			hideTip();
			return;
		}

		const thread = describeThread(this.rows, t, this.view.measure);

		showTip(event, this.trace.threads[t].comm,
			this.pointedWait < 0 ? thread : [...this.waits.describe(this.pointedWait), '\u00a0', ...thread]);
	}
}
