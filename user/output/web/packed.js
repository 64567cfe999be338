// SPDX-License-Identifier: GPL-2.0-or-later
// Reads what packed.c writes.
/* global byId */
/* exported readPacked */

class Packed {
	/** @param {Uint8Array} bytes */
	constructor(bytes) {
		this.bytes = bytes;
		this.at = 0;
		this.decoder = new TextDecoder();
	}

	unsigned() {
		for (let value = 0, scale = 1; this.at < this.bytes.length; scale *= 128) {
			const byte = this.bytes[this.at++];

			value += (byte & 127) * scale;
			if (byte < 128)
				return value;
		}
		throw new Error('its data ends early');
	}

	signed() {
		const folded = this.unsigned();

		return folded % 2 ? -(folded + 1) / 2 : folded / 2;
	}

	text() {
		const size = this.unsigned();

		this.at += size;
		return this.decoder.decode(this.bytes.subarray(this.at - size, this.at));
	}
}

async function readPacked() {
	const binary = atob(byId('packed', Element).textContent || '');
	const deflated = new Uint8Array(binary.length);

	for (let i = 0; i < binary.length; i++)
		deflated[i] = binary.charCodeAt(i);

	const stream = new ReadableStream({
		start(controller) {
			controller.enqueue(deflated);
			controller.close();
		},
	}).pipeThrough(new DecompressionStream('deflate'));

	return new Packed(new Uint8Array(await new Response(stream).arrayBuffer()));
}
