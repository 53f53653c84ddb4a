// The guest's addresses start at GUEST_BASE, and Node.js takes them to start at 0. So each one that
// goes to a WASI call is moved up, and each one that comes back is moved down.
"use strict";
const { GUEST_BASE, VECTORS } = require("./tree.js");

const OVERFLOW = 61;
const LAST_ADDRESS = 2 ** 32 - 1;
const VECTOR_BYTES = 8;

/** The parameters of each call that has addresses: "p" for one, "v" for a list of buffers. */
const PARAMETERS = {
  args_get: "pp",
  args_sizes_get: "pp",
  clock_res_get: "-p",
  clock_time_get: "--p",
  environ_get: "pp",
  environ_sizes_get: "pp",
  fd_fdstat_get: "-p",
  fd_filestat_get: "-p",
  fd_pread: "-v--p",
  fd_prestat_dir_name: "-p-",
  fd_prestat_get: "-p",
  fd_pwrite: "-v--p",
  fd_read: "-v-p",
  fd_readdir: "-p--p",
  fd_seek: "---p",
  fd_tell: "-p",
  fd_write: "-v-p",
  path_create_directory: "-p-",
  path_filestat_get: "--p-p",
  path_filestat_set_times: "--p----",
  path_link: "--p--p-",
  path_open: "--p-----p",
  path_readlink: "-p-p-p",
  path_remove_directory: "-p-",
  path_rename: "-p--p-",
  path_symlink: "p--p-",
  path_unlink_file: "-p-",
  poll_oneoff: "pp-p",
  random_get: "p-",
  sock_accept: "--p",
  sock_recv: "-v--pp",
  sock_send: "-v--p",
};

/** @param {number} address */
const moved = (address) => Math.min((address >>> 0) + GUEST_BASE, LAST_ADDRESS);

/**
 * @param {import("node:wasi").WASI["wasiImport"]} calls
 * @param {GuestJob} job
 * @param {() => DataView} guestMemory
 */
function movePointers(calls, job, guestMemory) {
  const vectors = new Uint32Array(job.sharedMemory.buffer, VECTORS.start, 2 * VECTORS.count);

  /**
   * The guest's list may lie in one of its own buffers, so the call gets a copy. One that is too
   * long for that makes a short read or write. False when it is out of bounds.
   * @param {number[]} values
   * @param {number} at the position of the list, which its length follows
   */
  function copyVectors(values, at) {
    const memory = guestMemory();
    const first = values[at] >>> 0;
    const count = values[at + 1] >>> 0;
    if (first + count * VECTOR_BYTES > memory.byteLength) return false;
    values[at] = VECTORS.start;
    values[at + 1] = Math.min(count, VECTORS.count);
    for (let i = 0; i < values[at + 1]; i++) {
      vectors[2 * i] = moved(memory.getUint32(first + i * VECTOR_BYTES, true));
      vectors[2 * i + 1] = memory.getUint32(first + i * VECTOR_BYTES + 4, true);
    }
    return true;
  }

  /** @type {(call: Function, kinds: string) => (...values: number[]) => number} */
  const moving =
    (call, kinds) =>
    (...values) => {
      for (let at = 0; at < kinds.length; at++) {
        if (kinds[at] === "p") values[at] = moved(values[at]);
        else if (kinds[at] === "v" && !copyVectors(values, at)) return OVERFLOW;
      }
      return call(...values);
    };

  /** @type {(call: Function, count: number) => (list: number, texts: number) => number} */
  const listing = (call, count) => (list, texts) => {
    const error = call(list, texts);
    const memory = guestMemory();
    for (let at = list >>> 0, left = error ? 0 : count; left > 0; at += 4, left--)
      memory.setUint32(at, memory.getUint32(at, true) - GUEST_BASE, true);
    return error;
  };

  const all = { ...calls };
  for (const [name, kinds] of Object.entries(PARAMETERS))
    if (calls[name]) all[name] = moving(calls[name], kinds);
  all.args_get = listing(all.args_get, job.arguments.length);
  all.environ_get = listing(all.environ_get, Object.keys(job.environment).length);
  return all;
}

module.exports = { movePointers };
