// SPDX-License-Identifier: GPL-2.0-or-later
// The stretch of time that is in view, and where it lies on the timeline.
/* global clamp */
/* exported TimeAxis */

// In pixels.
const RIGHT_MARGIN = 10;

const MIN_VIEW_NS = 10000;

class TimeAxis {
	/** @param {number} duration @param {HTMLElement} scroller It has the width of the timeline. */
	constructor(duration, scroller) {
		this.scroller = scroller;
		/** @type {Span} */
		this.whole = { from: 0, to: duration };
		this.view = this.whole;
	}

	/** @param {Span} view */
	look(view) {
		const length = clamp(view.to - view.from, MIN_VIEW_NS, Math.max(this.whole.to, MIN_VIEW_NS));
		const from = clamp(view.from, 0, this.whole.to - length);

		this.view = { from, to: from + length };
	}

	isZoomed() {
		return this.view.to - this.view.from < this.whole.to;
	}

	/** @param {Span} span */
	canZoomTo(span) {
		return this.view.to - this.view.from > 1.01 * Math.max(span.to - span.from, MIN_VIEW_NS);
	}

	/** Where it starts, after the threads' names. */
	left() {
		const room = this.scroller.clientWidth;

		return room < 800 ? 190 : room < 1100 ? 290 : room < 1600 ? 400 : 560;
	}

	width() {
		return Math.max(this.scroller.clientWidth - this.left() - RIGHT_MARGIN, 1);
	}

	/** @param {number} x */
	timeAt(x) {
		const { from, to } = this.view;

		return from + (to - from) * clamp((x - this.left()) / this.width(), 0, 1);
	}

	/** @param {number} time */
	xAt(time) {
		const { from, to } = this.view;

		return this.left() + this.width() * clamp((time - from) / (to - from), 0, 1);
	}
}
