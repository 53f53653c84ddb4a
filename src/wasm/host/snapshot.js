// Samples the guest's time, and packs the tree for src/wasm/snapshot.c.
"use strict";
const { openSync, readSync } = require("node:fs");
const { receiveMessageOnPort } = require("node:worker_threads");
const { AT, NODE, SLOT_BYTES, Tree } = require("./tree.js");

const SAMPLE_INTERVAL_MS = 1;
/** The kernel may report a running thread's time as late as its next tick. */
const CLOCK_LAG_NS = 10e6;
const COUNTERS = [NODE.calls, NODE.objects, NODE.space, NODE.liveObjects, NODE.liveSpace];
/** Parent's row, place in the parent, function, nanoseconds, and the counters. */
const COLUMNS = 4 + COUNTERS.length;

/**
 * The nanoseconds that a thread has run, or null where the kernel does not say.
 * @param {string} thread its directory under /proc
 */
function openThreadClock(thread) {
  try {
    const descriptor = openSync(`/proc/${thread}/schedstat`, "r");
    const text = Buffer.alloc(64);
    let ranNs = 0;
    const read = () => {
      try {
        ranNs = parseInt(text.toString("latin1", 0, readSync(descriptor, text, 0, text.length, 0)));
      } catch {
        // The thread has just ended.
      }
      return ranNs;
    };
    return read() > 0 ? read : null;
  } catch {
    return null;
  }
}

/** @typedef {{atMs: number, counters: Float64Array, times: Map<number, number>}} Totals */

class Recorder {
  /**
   * @param {Job} job
   * @param {WebAssembly.Memory} memory
   * @param {import("node:worker_threads").MessagePort} codePort
   */
  constructor(job, memory, codePort) {
    this.job = job;
    this.tree = new Tree(memory, []);
    this.codePort = codePort;
    /** @type {PythonCode[]} */
    this.codes = [];
    /** @type {Map<number, number>} nanoseconds by node, or by slot plus one */
    this.times = new Map();
    /** @type {Totals} */
    this.start = { atMs: performance.now(), counters: new Float64Array(0), times: new Map() };
  }

  /**
   * Charges the time since the last sample to where the guest is now. The guest's own code is
   * charged no more than its thread has run, so a busy machine does not inflate it.
   * @param {string} thread
   */
  sample(thread) {
    const clock = openThreadClock(thread);
    let lastMs = performance.now();
    let spentNs = clock?.() ?? 0;
    setInterval(() => {
      const at = Atomics.load(this.tree.words, AT.current >> 2);
      const nowMs = performance.now();
      let chargeNs = Math.round((nowMs - lastMs) * 1e6);
      lastMs = nowMs;
      if (at === 0) return;
      const isWaiting = !(at & 1) && this.tree.get(at, NODE.function) < this.job.importCount;
      if (isWaiting && !this.job.iowait) return;
      if (clock && !isWaiting) {
        const ranNs = clock();
        chargeNs = Math.min(chargeNs, ranNs - spentNs);
        spentNs = Math.max(spentNs + chargeNs, ranNs - CLOCK_LAG_NS);
      }
      this.times.set(at, (this.times.get(at) ?? 0) + chargeNs);
    }, SAMPLE_INTERVAL_MS);
  }

  /** @returns {Totals} */
  totals() {
    const tree = this.tree;
    tree.catchUp();
    const counters = new Float64Array(tree.nodeCount * COUNTERS.length);
    let at = 0;
    for (const node of tree.starts)
      for (const counter of COUNTERS) counters[at++] = tree.counters[(node + counter) >> 3];
    return { atMs: performance.now(), counters, times: new Map(this.times) };
  }

  /**
   * Writes the first three columns. In Python code, the place of a slot is its line.
   * @type {(rows: Float64Array, row: number, parent: number, slot: number, callee: number) => void}
   */
  describe(rows, row, parent, slot, callee) {
    const place = Math.floor((slot - parent - NODE.slots) / SLOT_BYTES);
    const code = this.tree.get(parent, NODE.function) - this.job.pseudo.firstCode;
    rows[row * COLUMNS] = this.tree.get(parent, NODE.ordinal);
    rows[row * COLUMNS + 1] = code >= 0 ? (this.codes[code].lines[place] ?? 0) : place;
    rows[row * COLUMNS + 2] = callee;
  }

  /**
   * What has happened since `base`: a row for each node, and then for each slot that has time.
   * @param {Totals} base
   */
  pack(base = this.start) {
    const tree = this.tree;
    const { atMs, counters, times } = this.totals();
    for (let sent; (sent = receiveMessageOnPort(this.codePort)); ) this.codes.push(sent.message);
    const rows = new Float64Array((tree.nodeCount + times.size) * COLUMNS);
    const known = base.counters.length;
    let row = 1;
    for (; row < tree.nodeCount; row++) {
      const node = tree.starts[row];
      const [parent, slot] = [tree.get(node, NODE.parent), tree.get(node, NODE.slot)];
      this.describe(rows, row, parent, slot, tree.get(node, NODE.function));
      for (let i = 0, at = row * COUNTERS.length; i < COUNTERS.length; i++, at++)
        rows[row * COLUMNS + 4 + i] = counters[at] - (at < known ? base.counters[at] : 0);
    }
    for (const [at, ns] of times) {
      if (at & 1) this.describe(rows, row, tree.ownerOf(at), at, this.job.pseudo.caller);
      const target = at & 1 ? row++ : tree.get(at, NODE.ordinal);
      rows[target * COLUMNS + 3] = ns - (base.times.get(at) ?? 0);
    }
    const header = new Float64Array([
      (performance.timeOrigin + base.atMs) * 1e6,
      (atMs - base.atMs) * 1e6,
      tree.words[AT.isFolded >> 2],
      this.codes.length,
    ]);
    const codes = this.codes.flatMap((code) => [code.name, code.file, String(code.firstLine)]);
    return Buffer.concat([
      new Uint8Array(header.buffer),
      Buffer.from(codes.map((text) => `${text.replaceAll("\0", "")}\0`).join("")),
      new Uint8Array(rows.buffer, 0, row * COLUMNS * rows.BYTES_PER_ELEMENT),
    ]);
  }
}

module.exports = { Recorder };
