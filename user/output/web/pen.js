// SPDX-License-Identifier: GPL-2.0-or-later
// Colours and text on a canvas.
/* exported colour, penFor, write */

/** @type {Map<string, string>} */
const colours = new Map();

matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => {
	colours.clear();
	window.dispatchEvent(new Event('resize'));
});

/**
 * A colour of page.css.
 * @param {string} name
 */
function colour(name) {
	if (!colours.has(name))
		colours.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
	return colours.get(name) || '';
}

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
