// The calling-context tree, which the guest's thread writes and the supervisor reads. It lies at
// the start of the guest's memory, below all that the guest can reach.
// A node is a header and then a slot for each call in its function. A slot holds the address of
// its first child; the others of an indirect call are found through a cache, and then a Map.
"use strict";

/** Byte offsets. Address 0 reads as a node of no function, so an empty slot never matches. */
const AT = { current: 4, end: 8, isFolded: 12, slot: 16, one: 24, root: 64 };
/** Byte offsets in a node. The counters are doubles, which are exact up to 2 ** 53. */
const NODE = {
  function: 0,
  parent: 4,
  slot: 8,
  depth: 12,
  bytes: 16,
  ordinal: 20,
  calls: 24,
  objects: 32,
  space: 40,
  liveObjects: 48,
  liveSpace: 56,
  slots: 64,
};
const SLOT_BYTES = 4;
const ROOT_SLOT = AT.root + NODE.slots;
const PAGE_BYTES = 65536;
const PAGES = 8192;
const GUEST_BASE = PAGES * PAGE_BYTES;
/** Entries of slot, function and node, at the top of those pages. */
const CACHE = { bits: 16, entryBytes: 16, multiplier: 0x9e3779b1 | 0 };
const CACHE_START = GUEST_BASE - (CACHE.entryBytes << CACHE.bits);
/** Below them, room for the list of buffers of a WASI call. */
const VECTORS = { start: CACHE_START - (1 << 20), count: 1 << 17 };

/** Past either limit, a recursive call joins the nearest caller of the same function. */
const EXACT_NODES = 1 << 16;
const EXACT_DEPTH = 1024;
/** Past this, each function gets one more node, without callers, for all its new contexts. */
const FULL_BYTES = CACHE_START - (64 << 20);

class Tree {
  /** @param {Job} job */
  static createMemory(job) {
    const memory = new WebAssembly.Memory({
      initial: PAGES + job.pages.initial,
      maximum: PAGES + job.pages.allowed,
      shared: true,
    });
    const words = new Int32Array(memory.buffer, 0, GUEST_BASE >> 2);
    const rootBytes = NODE.slots + 2 * SLOT_BYTES;
    words[0] = -1;
    words[AT.slot >> 2] = ROOT_SLOT;
    new Float64Array(memory.buffer, AT.one, 1)[0] = 1;
    words[(AT.root + NODE.function) >> 2] = job.pseudo.root;
    words[(AT.root + NODE.bytes) >> 2] = rootBytes;
    words[AT.end >> 2] = AT.root + rootBytes;
    return memory;
  }

  /**
   * @param {WebAssembly.Memory} memory
   * @param {number[]} slotCounts
   */
  constructor(memory, slotCounts) {
    this.words = new Int32Array(memory.buffer, 0, GUEST_BASE >> 2);
    this.counters = new Float64Array(memory.buffer, 0, GUEST_BASE >> 3);
    this.slotCounts = slotCounts;
    this.nodeCount = 1;
    /** The address of each node, by its ordinal. */
    this.starts = [AT.root];
    /** @type {Map<number, Map<number, number>>} by slot, then by function */
    this.laterChildren = new Map();
    /** @type {Map<number, number>} */
    this.orphans = new Map();
  }

  /**
   * @param {number} node
   * @param {number} field
   */
  get(node, field) {
    return this.words[(node + field) >> 2];
  }

  /**
   * @param {number} node
   * @param {number} counter
   * @param {number} amount
   */
  add(node, counter, amount) {
    this.counters[(node + counter) >> 3] += amount;
  }

  /**
   * The node of `callee` when it is called from `slot`. emit_tree.c does the same.
   * @param {number} slot
   * @param {number} callee
   */
  find(slot, callee) {
    const words = this.words;
    const first = words[slot >> 2];
    if (words[first >> 2] === callee) return first;
    if (first === 0) return (words[slot >> 2] = this.place(slot, callee));
    const hash = Math.imul(Math.imul(callee, CACHE.multiplier) + slot, CACHE.multiplier);
    const entry = (CACHE_START + (hash >>> (32 - CACHE.bits)) * CACHE.entryBytes) >> 2;
    if (words[entry] !== slot || words[entry + 1] !== callee) {
      words[entry + 2] = this.findLater(slot, callee);
      words[entry] = slot;
      words[entry + 1] = callee;
    }
    return words[entry + 2];
  }

  /**
   * @param {number} slot
   * @param {number} callee
   */
  findLater(slot, callee) {
    let children = this.laterChildren.get(slot);
    if (!children) this.laterChildren.set(slot, (children = new Map()));
    let node = children.get(callee);
    if (!node) children.set(callee, (node = this.place(slot, callee)));
    return node;
  }

  /**
   * @param {number} slot
   * @param {number} callee
   */
  place(slot, callee) {
    const parent = this.ownerOf(slot);
    if (this.nodeCount >= EXACT_NODES || this.get(parent, NODE.depth) >= EXACT_DEPTH) {
      for (let node = parent; node !== AT.root; node = this.get(node, NODE.parent)) {
        if (this.get(node, NODE.function) !== callee) continue;
        this.words[AT.isFolded >> 2] = 1;
        return node;
      }
    }
    if (this.words[AT.end >> 2] < FULL_BYTES) return this.append(parent, slot, callee);
    this.words[AT.isFolded >> 2] = 1;
    const orphan = this.orphans.get(callee) ?? this.append(AT.root, ROOT_SLOT, callee);
    this.orphans.set(callee, orphan);
    return orphan;
  }

  /**
   * @param {number} parent
   * @param {number} slot
   * @param {number} callee
   */
  append(parent, slot, callee) {
    const words = this.words;
    const node = words[AT.end >> 2];
    const bytes = (NODE.slots + (this.slotCounts[callee] ?? 0) * SLOT_BYTES + 7) & ~7;
    words[(node + NODE.function) >> 2] = callee;
    words[(node + NODE.parent) >> 2] = parent;
    words[(node + NODE.slot) >> 2] = slot;
    words[(node + NODE.depth) >> 2] = this.get(parent, NODE.depth) + 1;
    words[(node + NODE.bytes) >> 2] = bytes;
    words[(node + NODE.ordinal) >> 2] = this.nodeCount;
    this.starts[this.nodeCount++] = node;
    Atomics.store(words, AT.end >> 2, node + bytes);
    return node;
  }

  /** Learns of the nodes that the other thread has added. */
  catchUp() {
    const end = Atomics.load(this.words, AT.end >> 2);
    let node = this.starts[this.nodeCount - 1];
    while ((node += this.get(node, NODE.bytes)) < end) this.starts[this.nodeCount++] = node;
  }

  /**
   * The node that an address lies in.
   * @param {number} address
   */
  ownerOf(address) {
    let low = 0;
    for (let high = this.nodeCount; high - low > 1; ) {
      const middle = (low + high) >> 1;
      if (this.starts[middle] <= address) low = middle;
      else high = middle;
    }
    return this.starts[low];
  }
}

module.exports = { AT, GUEST_BASE, NODE, PAGE_BYTES, ROOT_SLOT, SLOT_BYTES, Tree, VECTORS };
