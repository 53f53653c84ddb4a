// The thread that runs the guest. It sends its directory under /proc, and at last an Outcome.
"use strict";
const { existsSync, readFileSync, readlinkSync } = require("node:fs");
const { WASI } = require("node:wasi");
const { parentPort } = require("node:worker_threads");
const { goHooks } = require("./go.js");
const { instantiateHooks } = require("./hooks.js");
const { pythonHooks } = require("./python.js");
const { AT, NODE, Tree } = require("./tree.js");
const { mendCalls } = require("./wasi.js");

/** As for a native program that aborts. */
const STATUS_TRAPPED = 134;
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

  /** @type {(slot: number, by: number, size: number, address: number, old: number) => void} */
  function allocated(slot, by, size, address, old) {
    if (old) freed(old);
    const block = { node: tree.find(slot, by), size: size >>> 0 };
    (regions[address >>> 20] ??= new Map()).set(address, block);
    tree.add(block.node, NODE.objects, 1);
    tree.add(block.node, NODE.space, block.size);
    tree.add(block.node, NODE.liveObjects, 1);
    tree.add(block.node, NODE.liveSpace, block.size);
  }

  return { allocated, freed };
}

/**
 * What the rewritten module imports from "profctl":
 * - enter(slot, function) yields the function's node, and for a CPU profile counts a call;
 * - resume(node) has time count toward the node again;
 * - allocated(slot, allocator, size, address, released) and freed(address);
 * - the hooks of go.js and python.js.
 * @param {GuestJob} job
 * @param {() => DataView} guestMemory
 */
function makeHooks(job, guestMemory) {
  const tree = new Tree(job.treeMemory, job.slotCounts);
  const { find, enter, resume, allocated } = instantiateHooks(tree, job.treeMemory);
  const unused = () => 0;
  return {
    enter: job.cpu ? enter : find,
    resume,
    ...(job.inuse ? trackingHooks(tree) : { allocated, freed: unused }),
    ...(job.go ? goHooks(tree, job, job.go, guestMemory) : { goDispatch: unused, goRetry: unused }),
    ...(job.python
      ? pythonHooks(tree, job, job.python, guestMemory)
      : { pythonSwitch: unused, pythonForget: unused }),
  };
}

/**
 * Yields a function that starts the guest and returns its exit status.
 * @param {GuestJob} job
 */
function prepare(job) {
  const wasi = new WASI({
    version: "preview1",
    args: job.arguments,
    env: job.environment,
    preopens: job.mounts,
    returnOnExit: true,
  });
  let bytes = new Uint8Array(0);
  let view = new DataView(bytes.buffer);
  function guestMemory() {
    // Growing the memory empties every view of it.
    if (bytes.length === 0) {
      const { buffer } = /** @type {WebAssembly.Memory} */ (instance.exports.memory);
      bytes = new Uint8Array(buffer);
      view = new DataView(buffer);
    }
    return view;
  }
  const instance = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(job.module)), {
    wasi_snapshot_preview1: mendCalls(wasi.wasiImport, guestMemory),
    profctl: makeHooks(job, guestMemory),
  });
  return () => wasi.start(instance);
}

/**
 * @param {GuestJob} job
 * @returns {Outcome}
 */
function runGuest(job) {
  let start;
  try {
    start = prepare(job);
    parentPort?.postMessage(existsSync(THIS_THREAD) ? readlinkSync(THIS_THREAD) : "");
    return { status: start() };
  } catch (error) {
    const isOverflow = error instanceof RangeError && /call stack/.test(error.message);
    const message = error instanceof Error ? error.message : "an exception that nothing caught";
    if (!start && !(error instanceof WebAssembly.RuntimeError))
      return { status: 0, refusal: message };
    return { status: STATUS_TRAPPED, trap: isOverflow ? "stack overflow" : message };
  } finally {
    new Int32Array(job.treeMemory.buffer)[AT.current >> 2] = 0;
  }
}

/** @param {GuestJob} job */
function run(job) {
  parentPort?.postMessage(runGuest(job));
}

module.exports = { run };
