// The WASI calls that would fail a guest as Node.js has them.
"use strict";

/** Byte offsets. A kind of 0 is a clock. */
const SUBSCRIPTION = { kind: 8, clock: 16, time: 24, isDeadline: 40, bytes: 48 };
const TIMER_STEP_NS = 1000000n; // to which Node.js rounds down
const LAST_STANDARD_STREAM = 2;
const NONBLOCKING = 4;
const NOT_SUPPORTED = 58;

/**
 * @param {import("node:wasi").WASI["wasiImport"]} calls
 * @param {() => DataView} guestMemory
 */
function mendCalls(calls, guestMemory) {
  /**
   * Node.js measures every deadline against the wall clock, and never wakes from one that has
   * passed there, such as that of Python's time.sleep(). So it is given delays in their place.
   * @type {(first: number, events: number, count: number, result: number) => number}
   */
  function poll(first, events, count, result) {
    const memory = guestMemory();
    const end = Math.min((first >>> 0) + (count >>> 0) * SUBSCRIPTION.bytes, memory.byteLength);
    const deadlines = new Map();
    for (let at = first >>> 0; at + SUBSCRIPTION.bytes <= end; at += SUBSCRIPTION.bytes) {
      if (memory.getUint8(at + SUBSCRIPTION.kind) !== 0) continue;
      if (memory.getUint8(at + SUBSCRIPTION.isDeadline) !== 1) continue;
      const time = at + SUBSCRIPTION.time;
      const deadline = memory.getBigUint64(time, true);
      if (calls.clock_time_get(memory.getUint32(at + SUBSCRIPTION.clock, true), 0n, time)) continue;
      const delay = deadline - memory.getBigUint64(time, true);
      memory.setBigUint64(time, delay > 0n ? delay + TIMER_STEP_NS : 0n, true);
      memory.setUint8(at + SUBSCRIPTION.isDeadline, 0);
      deadlines.set(at, deadline);
    }
    const error = calls.poll_oneoff(first, events, count, result);
    for (const [at, deadline] of deadlines) {
      memory.setBigUint64(at + SUBSCRIPTION.time, deadline, true);
      memory.setUint8(at + SUBSCRIPTION.isDeadline, 1);
    }
    return error;
  }

  /**
   * Go asks for non-blocking streams. Node.js grants that and then denies it, so Go does not poll,
   * and fails on a pipe that is empty or full. The mode would also outlast the guest in its shell.
   * @type {(descriptor: number, flags: number) => number}
   */
  function setFlags(descriptor, flags) {
    if (descriptor >>> 0 <= LAST_STANDARD_STREAM && flags & NONBLOCKING) return NOT_SUPPORTED;
    return calls.fd_fdstat_set_flags(descriptor, flags);
  }

  return { ...calls, poll_oneoff: poll, fd_fdstat_set_flags: setFlags };
}

module.exports = { mendCalls };
