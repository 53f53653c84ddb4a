// The main thread. The guest has a thread of its own, so this one can sample it, serve profiles
// and take signals whether it computes or blocks. It never touches the standard streams, which
// Node.js would make non-blocking under the guest.
"use strict";
const { readSync, writeSync } = require("node:fs");
const { constants } = require("node:os");
const { MessageChannel, Worker } = require("node:worker_threads");
const { Recorder } = require("./snapshot.js");
const { Tree } = require("./tree.js");

/** As in run.c. The first three are answered with a profile. */
const MESSAGES = ["profile", "allocs", "heap", "listening", "refusal", "warning", "trap", "end"];
const GUEST_STACK_MIB = 128;
const FAREWELL_MS = 1000;
const MEMORY_REMEDY = "Node.js reserves tens of GiB of address space, so lift any ulimit -v";
/** @type {NodeJS.Signals[]} */
const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

/** Messages to profctl: a kind, a number, a length, and so many bytes. */
class Channel {
  /** @param {number} descriptor */
  constructor(descriptor) {
    this.descriptor = descriptor;
  }

  /** @type {(kind: string, body: Buffer | string, number?: number) => void} */
  send(kind, body, number = 0) {
    const header = new Uint32Array([MESSAGES.indexOf(kind), number, Buffer.byteLength(body)]);
    for (const part of [Buffer.from(header.buffer), Buffer.from(body)])
      for (let at = 0; at < part.length; ) at += writeSync(this.descriptor, part, at);
  }

  /** @param {number} length */
  take(length) {
    const bytes = Buffer.alloc(length);
    for (let at = 0, got; at < length; at += got)
      if (!(got = readSync(this.descriptor, bytes, at, length - at, null))) process.exit(1);
    return bytes;
  }

  /** @type {(profile: string, snapshot: Buffer) => Buffer} */
  render(profile, snapshot) {
    this.send(profile, snapshot);
    return this.take(this.take(4).readUInt32LE());
  }
}

/**
 * @param {GuestJob} job
 * @param {Recorder} recorder
 * @returns {Promise<Outcome>}
 */
function superviseGuest(job, recorder) {
  return new Promise((resolve) => {
    for (const signal of STOP_SIGNALS)
      process.on(signal, () => resolve({ status: 128 + constants.signals[signal] }));
    const guest = new Worker(job.sources["./loader.js"], {
      eval: true,
      workerData: job,
      transferList: [job.codes],
      resourceLimits: { stackSizeMb: GUEST_STACK_MIB },
      stdout: true,
      stderr: true,
    });
    guest.on("error", (error) => resolve({ status: 0, refusal: String(error) }));
    guest.on("message", (/** @type {Outcome | string} */ message) => {
      if (typeof message !== "string") resolve(message);
      else if (job.cpu) recorder.sample(message);
    });
  });
}

/**
 * profctl ends this process once it has the last message.
 * @param {Job} job
 */
async function run(job) {
  const channel = new Channel(job.channel);
  try {
    const sharedMemory = Tree.createMemory(job);
    const { port1, port2: codes } = new MessageChannel();
    const recorder = new Recorder(job, sharedMemory, port1);
    const render = channel.render.bind(channel);
    const server = job.listen && require("./server.js").serve(job.listen, recorder, render);
    if (server) channel.send("listening", await server.listening);
    const outcome = await superviseGuest({ ...job, sharedMemory, codes }, recorder);
    if (outcome.refusal) throw new Error(`Node.js cannot run it: ${outcome.refusal}`);
    const patience = new Promise((resolve) => setTimeout(resolve, FAREWELL_MS));
    await Promise.race([server?.finish(), patience]);
    if (outcome.warning) channel.send("warning", outcome.warning);
    if (outcome.trap) channel.send("trap", outcome.trap);
    channel.send("end", recorder.pack(), outcome.status);
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    channel.send("refusal", /allocate/.test(cause) ? `${cause}; ${MEMORY_REMEDY}` : cause);
  }
}

module.exports = { run };
