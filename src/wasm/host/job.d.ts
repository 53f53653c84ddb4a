/** What src/wasm/job.c writes, and what the threads add to it. */
interface Job {
  sources: Record<string, string>;
  /** The descriptor of the rewritten module. */
  module: number;
  /** The descriptor of a socket to profctl. */
  channel: number;
  arguments: string[];
  environment: Record<string, string>;
  /** From the guest's path to the host's. */
  mounts: Record<string, string>;
  cpu: boolean;
  memory: boolean;
  inuse: boolean;
  iowait: boolean;
  listen?: { host: string; port: number };
  importCount: number;
  /** Of the guest's memory: what it declares, and the most that there is room for. */
  pages: { initial: number; maximum: number; allowed: number };
  /** The numbers of the nodes that stand for no function of the module. */
  pseudo: { root: number; caller: number; firstCode: number };
  /** For each function of the module. */
  slotCounts: number[];
  go?: GoLayout;
  python?: Record<string, number>;
}

interface GoLayout {
  /** What is added to a function's index to make the upper part of a code address. */
  addressBias: number;
  /** For each function; -1 where a walk up the stack ends. */
  frameBytes: number[];
  allocator: number;
}

interface GuestJob extends Job {
  /** The tree, and then the guest's own memory. */
  sharedMemory: WebAssembly.Memory;
  /** Carries each PythonCode to the supervisor. */
  codes: import("node:worker_threads").MessagePort;
}

interface PythonCode {
  name: string;
  file: string;
  firstLine: number;
  /** For each slot. */
  lines: Int32Array;
}

/** Required since Node.js 20, and unknown to the declarations of 18. */
declare module "wasi" {
  interface WASIOptions {
    version: "preview1";
  }
}

/** How the guest ended. */
interface Outcome {
  status: number;
  trap?: string;
  warning?: string;
  /** Set when it never started. */
  refusal?: string;
}
