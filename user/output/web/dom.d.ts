// SPDX-License-Identifier: GPL-2.0-or-later
// What browsers have and TypeScript 4.8 does not declare.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
	constructor(format: 'deflate');
}
