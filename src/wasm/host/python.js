// Follows CPython 3.11's frames. Each code object becomes a function of the tree, with a slot for
// each instruction, and one before them for a frame that has not started.
"use strict";
const { GUEST_BASE, NODE, ROOT_SLOT, SLOT_BYTES } = require("./tree.js");

const INSTRUCTION_BYTES = 2;

/**
 * The line of each slot, from the table that CPython's Objects/locations.md describes.
 * @param {Uint8Array} table
 * @param {number} firstLine
 * @param {number} slotCount
 */
function decodeLines(table, firstLine, slotCount) {
  const [ONE_LINE, NO_COLUMNS, LONG] = [10, 13, 14];
  const lines = new Int32Array(slotCount).fill(firstLine);
  let line = firstLine;
  let slot = 1;
  for (let at = 0; at < table.length; at++) {
    if (table[at] < 128) continue; // only an entry's first byte has the top bit
    const form = (table[at] >> 3) & 15;
    if (form === NO_COLUMNS || form === LONG) {
      let value = 0;
      for (let i = 1, more = true; more; more = (table[at + i++] & 64) !== 0)
        value |= (table[at + i] & 63) << (6 * (i - 1));
      line += value & 1 ? -(value >> 1) : value >> 1;
    } else if (form >= ONE_LINE && form < NO_COLUMNS) {
      line += form - ONE_LINE;
    }
    for (let left = (table[at] & 7) + 1; left > 0; left--) lines[slot++] = line || firstLine;
  }
  return lines;
}

/**
 * @param {import("./tree.js").Tree} tree
 * @param {GuestJob} job
 * @param {Record<string, number>} layout
 * @param {() => DataView} guestMemory
 */
function pythonHooks(tree, job, layout, guestMemory) {
  const { framePrevious, frameCode, frameInstruction, codeInstructions } = layout;
  /** @type {Map<number, number>} */
  const functionsByAddress = new Map();
  /** @type {Map<string, number>} source that is compiled again is the same function */
  const functionsByContent = new Map();
  // The frames that are running, from "none" on, and what turns an instruction of each into a slot.
  const frames = [0];
  const biases = [0];
  let top = 0;

  /** @type {(address: number) => number} */
  const word = (address) => guestMemory().getUint32(address, true);
  /** @type {(address: number, length: number) => Buffer} */
  const bytesAt = (address, length) =>
    Buffer.from(guestMemory().buffer, GUEST_BASE + address, length);

  /** @param {number} object */
  function readString(object) {
    const state = word(object + layout.stringState);
    const characterBytes = (state >> 2) & 7;
    const isAscii = (state >> 6) & 1;
    const data = object + (isAscii ? layout.asciiHeaderBytes : layout.unicodeHeaderBytes);
    const length = word(object + layout.stringLength);
    const bytes = bytesAt(data, length * characterBytes);
    if (characterBytes < 4) return bytes.toString(characterBytes === 1 ? "latin1" : "utf16le");
    const points = Array.from({ length }, (_, i) => bytes.readUInt32LE(4 * i));
    return points.map((point) => String.fromCodePoint(point)).join("");
  }

  /** @param {number} code */
  function learn(code) {
    const file = readString(word(code + layout.codeFile));
    const name = readString(word(code + layout.codeName));
    const firstLine = word(code + layout.codeFirstLine);
    const slotCount = word(code + layout.objectSize) + 1;
    const tableObject = word(code + layout.codeLineTable);
    const tableBytes = word(tableObject + layout.objectSize);
    const table = bytesAt(tableObject + layout.bytesData, tableBytes);
    const content = [file, name, firstLine, slotCount, table.toString("latin1")].join("\0");
    let id = functionsByContent.get(content);
    if (id === undefined) {
      id = job.pseudo.firstCode + functionsByContent.size;
      functionsByContent.set(content, id);
      tree.slotCounts[id] = slotCount;
      const lines = decodeLines(table, firstLine, slotCount);
      job.codes.postMessage({ name, file, firstLine, lines });
    }
    functionsByAddress.set(code, id);
    return id;
  }

  /**
   * @param {DataView} memory
   * @param {number} frame
   */
  function push(memory, frame) {
    const scale = SLOT_BYTES / INSTRUCTION_BYTES;
    const instruction = top && memory.getInt32(frames[top] + frameInstruction, true);
    const slot = top ? (biases[top] + Math.imul(instruction, scale)) | 0 : ROOT_SLOT;
    const code = memory.getUint32(frame + frameCode, true);
    const node = tree.find(slot, functionsByAddress.get(code) ?? learn(code));
    tree.add(node, NODE.calls, 1);
    frames[++top] = frame;
    biases[top] = (node + NODE.slots + SLOT_BYTES - Math.imul(code + codeInstructions, scale)) | 0;
  }

  /**
   * For what is neither a call nor a return: an exception, or a throw into nested generators.
   * @param {DataView} memory
   * @param {number} frame
   */
  function rejoin(memory, frame) {
    const added = [];
    let known;
    while ((known = frames.lastIndexOf(frame, top)) < 0) {
      added.push(frame);
      frame = memory.getUint32(frame + framePrevious, true);
    }
    top = known;
    for (const each of added.reverse()) push(memory, each);
  }

  return {
    /**
     * The current frame has changed. Yields its bias.
     * @param {number} address
     */
    pythonSwitch(address) {
      const frame = address >>> 0;
      if (top > 0 && frames[top - 1] === frame) return biases[--top];
      const memory = guestMemory();
      const isCall = frame && memory.getUint32(frame + framePrevious, true) === frames[top];
      if (isCall) push(memory, frame);
      else rejoin(memory, frame);
      return biases[top];
    },

    /**
     * A code object is freed, so its address may come to mean another.
     * @param {number} code
     */
    pythonForget(code) {
      functionsByAddress.delete(code >>> 0);
    },
  };
}

module.exports = { pythonHooks };
