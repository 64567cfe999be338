// SPDX-License-Identifier: GPL-2.0-or-later
// The SVG's own script: it replaces the finished drawing by a live one.
/* global Flame, StackTree, readPacked, start */

start(async () => {
	const margin = 12;
	const header = 88;
	const picture = document.documentElement;
	const packed = await readPacked();
	const tree = new StackTree(packed);

	picture.setAttribute('width', '100%');
	picture.style.overflowY = 'scroll';
	new Flame(tree, {
		width: () => picture.clientWidth - 2 * margin,
		// A tooltip needs room below the last row.
		setHeight: height => picture.setAttribute('height', String(2 * header + height)),
	}).show(tree.readWeights(packed));
});
