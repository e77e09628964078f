// Reads a pack, whose layout pack.rs describes.
"use strict";

/**
 * Undoes Deflate (RFC 1951). The browser's own DecompressionStream answers only after the page has loaded, which is too
 * late for links to its parts and for the scroll position that Back restores.
 */
function inflate(input, length) {
  const output = new Uint8Array(length);
  let bitsRead = 0;
  let written = 0;

  function readBits(count) {
    if (bitsRead + count > input.length * 8) throw new Error("the pack is cut short");
    let value = 0;
    for (let bit = 0; bit < count; bit++, bitsRead++) value |= ((input[bitsRead >>> 3] >> (bitsRead & 7)) & 1) << bit;
    return value;
  }

  /** A Huffman code, as the symbols that have each length of code word. Words of one length are consecutive numbers. */
  function codeOf(lengths) {
    const code = Array.from({ length: 16 }, () => []);
    lengths.forEach((bits, symbol) => code[bits].push(symbol));
    return code;
  }

  function readSymbol(code) {
    let place = 0;
    for (let bits = 1; bits < code.length; bits++) {
      place = place * 2 + readBits(1);
      if (place < code[bits].length) return code[bits][place];
      place -= code[bits].length;
    }
    throw new Error("the pack is damaged");
  }

  const repeated = (count, value) => Array(count).fill(value);

  function fixedCodes() {
    const literals = [...repeated(144, 8), ...repeated(112, 9), ...repeated(24, 7), ...repeated(8, 8)];
    return [codeOf(literals), codeOf(repeated(30, 5))];
  }

  function readCodes() {
    const [literals, distances, stated] = [257 + readBits(5), 1 + readBits(5), 4 + readBits(4)];
    const order = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
    const lengthsOfLengths = repeated(order.length, 0);
    for (const symbol of order.slice(0, stated)) lengthsOfLengths[symbol] = readBits(3);
    const code = codeOf(lengthsOfLengths);
    const lengths = [];
    while (lengths.length < literals + distances) {
      const symbol = readSymbol(code);
      if (symbol < 16) lengths.push(symbol);
      else if (symbol === 16) lengths.push(...repeated(3 + readBits(2), lengths.at(-1)));
      else lengths.push(...repeated(symbol === 17 ? 3 + readBits(3) : 11 + readBits(7), 0));
    }
    return [codeOf(lengths.slice(0, literals)), codeOf(lengths.slice(literals))];
  }

  /** A length or a distance, from 0. The range of a symbol doubles after every `step` of them. */
  function readRanged(symbol, step) {
    if (symbol < step) return symbol;
    const extraBits = Math.floor(symbol / step) - 1;
    return ((step + (symbol % step)) << extraBits) + readBits(extraBits);
  }

  function readCompressedBlock([literals, distances]) {
    const END = 256;
    const LONGEST_COPY = 285;
    for (let symbol = readSymbol(literals); symbol !== END; symbol = readSymbol(literals)) {
      if (symbol < END) {
        output[written++] = symbol;
        continue;
      }
      const end = written + (symbol === LONGEST_COPY ? 258 : 3 + readRanged(symbol - END - 1, 4));
      const distance = 1 + readRanged(readSymbol(distances), 2);
      for (; written < end; written++) output[written] = output[written - distance];
    }
  }

  function readStoredBlock() {
    readBits(-bitsRead & 7);
    const end = written + readBits(16);
    readBits(16);
    while (written < end) output[written++] = readBits(8);
  }

  for (let isLast = false; !isLast; ) {
    isLast = readBits(1) === 1;
    const kind = readBits(2);
    if (kind === 0) readStoredBlock();
    else readCompressedBlock(kind === 1 ? fixedCodes() : readCodes());
  }
  if (written !== length) throw new Error("the pack is damaged");
  return output;
}

/** The bytes of each entry, by its path. */
function unpack({ length, deflated }) {
  const bytes = inflate(Uint8Array.from(atob(deflated), (character) => character.charCodeAt(0)), length);
  let start = bytes.indexOf("\n".charCodeAt(0)) + 1;
  const entries = new Map();
  for (const [path, size] of JSON.parse(new TextDecoder().decode(bytes.subarray(0, start)))) {
    entries.set(path, bytes.subarray(start, start + size));
    start += size;
  }
  return entries;
}

