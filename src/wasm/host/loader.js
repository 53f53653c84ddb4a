// What Node.js is started with, in both threads. The other files come inside the job, so that
// nothing is written to disk. An old Node.js must be able to parse this one.
"use strict";
const threads = require("worker_threads");

const EXIT_TOO_OLD = 90; // as in run.c
const [major, minor] = process.versions.node.split(".").map(Number);

// Before 18.17, and in 19, WASI was behind a flag.
if (major < 20 && !(major === 18 && minor >= 17)) process.exit(EXIT_TOO_OLD);
if (threads.isMainThread) {
  const v8 = require("v8");
  if (major === 18) v8.setFlagsFromString("--experimental-wasm-return_call");
  if (major < 24) v8.setFlagsFromString("--experimental-wasm-branch-hinting");
  // A WASI call on V8's fast path may start a collection there, which aborts the process.
  v8.setFlagsFromString("--no-turbo-fast-api-calls");
}

/** @type {Job} */
const job = threads.isMainThread
  ? JSON.parse(require("fs").readFileSync(Number(process.argv[1]), "utf8"))
  : threads.workerData;
const loaded = new Map();

/** @param {string} name */
function load(name) {
  if (!name.startsWith("./")) return require(name);
  if (!loaded.has(name)) {
    const unit = { exports: {} };
    new Function("module", "require", job.sources[name])(unit, load);
    loaded.set(name, unit.exports);
  }
  return loaded.get(name);
}

load(threads.isMainThread ? "./supervisor.js" : "./guest.js").run(job);
