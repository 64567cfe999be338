// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the pointer and the keys into a choice of threads and time on the timeline.
/* global ThreadRows, TimeAxis, TimelineView, byId, clamp, describeThread, hideTip, showTip */
/* exported Timeline */

// In pixels.
const DRAG_THRESHOLD = 4;

/** Each arrow key moves by some rows, or else folds or unfolds one. */
const ARROWS = new Map([['ArrowUp', -1], ['ArrowDown', 1], ['ArrowLeft', 0], ['ArrowRight', 0]]);

class Timeline {
	/** @param {Trace} trace @param {Measure} measure @param {() => void} onChoice */
	constructor(trace, measure, onChoice) {
		this.trace = trace;
		this.onChoice = onChoice;
		this.rows = new ThreadRows(trace);
		this.axis = new TimeAxis(trace.duration, byId('scroller', HTMLElement));
		this.view = new TimelineView(this.rows, this.axis, measure);
		this.filter = byId('filter', HTMLInputElement);
		this.zoomButton = byId('magnify', HTMLButtonElement);
		this.clearButton = byId('clear', HTMLButtonElement);
		this.listen();
	}

	listen() {
		const { ruler, canvas, scroller } = this.view;

		for (const target of [ruler, canvas]) {
			target.addEventListener('pointerdown', event => this.press(target, event));
			target.addEventListener('wheel', event => this.wheel(event), { passive: false });
		}
		canvas.addEventListener('mousemove', event => this.hover(event));
		canvas.addEventListener('mouseleave', hideTip);
		canvas.addEventListener('dblclick', event => this.doubleClick(event));
		scroller.addEventListener('scroll', () => this.view.drawSoon());
		scroller.addEventListener('keydown', event => this.step(event));
		this.filter.addEventListener('input', () => {
			this.rows.filter(this.filter.value);
			this.changed();
		});
		this.zoomButton.addEventListener('click', () => this.look(this.closerView() || this.axis.whole));
		this.clearButton.addEventListener('click', () => this.clear());
		new ResizeObserver(() => this.view.refresh()).observe(scroller);
	}

	changed() {
		this.look(this.axis.view);
		this.onChoice();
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
				this.view.span = from < to ? { from, to } : null;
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

		if (t === undefined || event.buttons)
			hideTip();
		else
			showTip(event, this.trace.threads[t].comm, describeThread(this.rows, t, this.view.measure));
	}
}
