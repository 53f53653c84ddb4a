// The thread that runs the guest. It sends its directory under /proc, and at last an Outcome.
"use strict";
const { existsSync, readFileSync, readlinkSync } = require("node:fs");
const { WASI } = require("node:wasi");
const { parentPort } = require("node:worker_threads");
const { goHooks } = require("./go.js");
const { movePointers } = require("./pointers.js");
const { pythonHooks } = require("./python.js");
const { AT, GUEST_BASE, NODE, PAGE_BYTES, Tree } = require("./tree.js");
const { mendCalls } = require("./wasi.js");

/** As for a native program that aborts. */
const STATUS_TRAPPED = 134;
const CRAMPED = "was refused memory: a profiled guest can have 3.5 GiB, and not the usual 4";
const THIS_THREAD = "/proc/thread-self";

/**
 * For --inuse: remembers each block, so that freeing it counts against where it was allocated.
 * @param {Tree} tree
 */
function trackingHooks(tree) {
  // A Map holds at most 2 ** 24 entries, so each megabyte of the guest has its own. A freed
  // block stays, with no node: deleting and setting one key over and over takes V8 quadratic time.
  /** @type {Map<number, {node: number, size: number}>[]} */
  const regions = [];

  /** @param {number} address */
  function freed(address) {
    const block = regions[address >>> 20]?.get(address);
    if (!block?.node) return;
    tree.add(block.node, NODE.liveObjects, -1);
    tree.add(block.node, NODE.liveSpace, -block.size);
    block.node = 0;
  }

  /** @type {(node: number, size: number, address: number, old: number) => void} */
  function allocated(node, size, address, old) {
    if (old) freed(old);
    (regions[address >>> 20] ??= new Map()).set(address, { node, size: size >>> 0 });
    tree.add(node, NODE.liveObjects, 1);
    tree.add(node, NODE.liveSpace, size >>> 0);
  }

  return { allocated, freed };
}

/** The guest's part of the shared memory. */
class GuestMemory {
  /** @param {GuestJob} job */
  constructor({ sharedMemory, pages }) {
    this.shared = sharedMemory;
    this.pages = pages;
    this.view = new DataView(sharedMemory.buffer, GUEST_BASE);
    /** Whether it was refused memory only because the tree is there. */
    this.isCramped = false;
  }

  /**
   * As the instruction memory.grow.
   * @param {number} added
   */
  grow(added) {
    const had = this.view.byteLength / PAGE_BYTES;
    const wanted = had + (added >>> 0);
    this.isCramped ||= wanted > this.pages.allowed && wanted <= Math.min(this.pages.maximum, 65536);
    try {
      this.shared.grow(added >>> 0);
    } catch {
      return -1;
    }
    this.view = new DataView(this.shared.buffer, GUEST_BASE);
    return had;
  }
}

/**
 * What the rewritten module imports from "profctl":
 * - the memory, and grow(pages);
 * - find(slot, function), which yields the function's node, and makes it if it is new;
 * - for --inuse, allocated(node, size, address, released) and freed(address);
 * - the hooks of go.js and python.js.
 * @param {GuestJob} job
 * @param {GuestMemory} memory
 */
function makeHooks(job, memory) {
  const tree = new Tree(job.sharedMemory, job.slotCounts);
  const guestMemory = () => memory.view;
  const unused = () => 0;
  return {
    memory: job.sharedMemory,
    grow: memory.grow.bind(memory),
    find: tree.find.bind(tree),
    ...trackingHooks(tree),
    ...(job.go ? goHooks(tree, job, job.go, guestMemory) : { goDispatch: unused, goRetry: unused }),
    ...(job.python
      ? pythonHooks(tree, job, job.python, guestMemory)
      : { pythonSwitch: unused, pythonForget: unused }),
  };
}

/**
 * Yields a function that starts the guest and returns its exit status.
 * @param {GuestJob} job
 * @param {GuestMemory} memory
 */
function prepare(job, memory) {
  const wasi = new WASI({
    version: "preview1",
    args: job.arguments,
    env: job.environment,
    preopens: job.mounts,
    returnOnExit: true,
  });
  const guestMemory = () => memory.view;
  const instance = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(job.module)), {
    wasi_snapshot_preview1: mendCalls(movePointers(wasi.wasiImport, job, guestMemory), guestMemory),
    profctl: makeHooks(job, memory),
  });
  return () => wasi.start(instance);
}

/**
 * @param {GuestJob} job
 * @param {GuestMemory} memory
 * @returns {Outcome}
 */
function runGuest(job, memory) {
  let start;
  try {
    start = prepare(job, memory);
    parentPort?.postMessage(existsSync(THIS_THREAD) ? readlinkSync(THIS_THREAD) : "");
    return { status: start() };
  } catch (error) {
    const isOverflow = error instanceof RangeError && /call stack/.test(error.message);
    const message = error instanceof Error ? error.message : "an exception that nothing caught";
    if (!start && !(error instanceof WebAssembly.RuntimeError))
      return { status: 0, refusal: message };
    return { status: STATUS_TRAPPED, trap: isOverflow ? "stack overflow" : message };
  } finally {
    new Int32Array(job.sharedMemory.buffer, AT.current, 1)[0] = 0;
  }
}

/** @param {GuestJob} job */
function run(job) {
  const memory = new GuestMemory(job);
  const outcome = runGuest(job, memory);
  parentPort?.postMessage(memory.isCramped ? { ...outcome, warning: CRAMPED } : outcome);
}

module.exports = { run };
