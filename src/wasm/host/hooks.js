// The hooks that run at every call and allocation, as a small WebAssembly module over the tree's
// memory. The guest reaches it several times faster than it would reach JavaScript, and cannot
// hold the tree itself: Node.js 20 allows a module one memory.
"use strict";
const { AT, CACHE, CACHE_START, NODE, PAGES } = require("./tree.js");

/** @type {(value: number) => Bytes} */
const unsigned = (value) => (value < 128 ? value : [(value & 127) | 128, unsigned(value >>> 7)]);
/** @type {(value: number) => Bytes} */
const signed = (value) =>
  value >= -64 && value < 64 ? value & 127 : [(value & 127) | 128, signed(value >> 7)];
/** @type {(bytes: Bytes) => number[]} */
const flatten = (bytes) => (typeof bytes === "number" ? [bytes] : bytes.flatMap(flatten));
/** @type {(...items: Bytes[]) => Bytes} */
const vector = (...items) => [unsigned(items.length), items];
/** @type {(...parts: Bytes[]) => Bytes} */
const sized = (...parts) => vector(...flatten(parts));
/** @type {(text: string) => Bytes} */
const name = (text) => vector(...Buffer.from(text));

const I32 = 0x7f;
const END = 0x0b;
/** @type {(index: number) => Bytes} */
const local = (index) => [0x20, index];
/** @type {(index: number, value: Bytes) => Bytes} */
const assign = (index, value) => [value, 0x21, index];
/** @type {(value: number) => Bytes} */
const constant = (value) => [0x41, signed(value)];
/** @type {(address: Bytes, offset?: number) => Bytes} */
const load = (address, offset = 0) => [address, 0x28, 2, unsigned(offset)];
/** @type {(address: number, value: Bytes) => Bytes} */
const store = (address, value) => [constant(address), value, 0x36, 2, 0];
/** @type {(opcode: number) => (left: Bytes, right: Bytes) => Bytes} */
const operator = (opcode) => (left, right) => [left, right, opcode];
const [equal, add, multiply, and, shiftRight] = [0x46, 0x6a, 0x6c, 0x71, 0x76].map(operator);
/** @type {(condition: Bytes, yes: Bytes, no: Bytes) => Bytes} */
const choose = (condition, yes, no) => [condition, 0x04, I32, yes, 0x05, no, END];
/** @type {(index: number, ...values: Bytes[]) => Bytes} */
const call = (index, ...values) => [values, 0x10, index];
/** @type {(value: Bytes) => Bytes} */
const toDouble = (value) => [value, 0xb8];
/** @type {(node: Bytes, counter: number, amount: Bytes) => Bytes} */
const count = (node, counter, amount) => [
  [node, node, 0x2b, 3, counter], // f64.load
  [toDouble(amount), 0xa0], // f64.add
  [0x39, 3, counter], // f64.store
];

// Function 0 is Tree.find(), and function 1 looks in the cache before it calls that.
const [FIND, SEARCH] = [0, 1];
const [slot, callee] = [local(0), local(1)];

/** @type {(scratch: number) => Bytes} */
const findNode = (scratch) => [
  assign(scratch, load(slot)),
  choose(equal(load(local(scratch)), callee), local(scratch), call(SEARCH, slot, callee)),
];

const multiplier = constant(CACHE.multiplier);
const hash = multiply(add(multiply(callee, multiplier), slot), multiplier);

/** Each has one local, after its parameters. */
const FUNCTIONS = [
  {
    name: "search",
    parameters: 2,
    results: 1,
    code: [
      assign(2, multiply(shiftRight(hash, constant(32 - CACHE.bits)), constant(CACHE.entryBytes))),
      choose(
        and(
          equal(load(local(2), CACHE_START), slot),
          equal(load(local(2), CACHE_START + 4), callee),
        ),
        load(local(2), CACHE_START + 8),
        call(FIND, slot, callee),
      ),
    ],
  },
  { name: "find", parameters: 2, results: 1, code: findNode(2) },
  {
    name: "enter",
    parameters: 2,
    results: 1,
    code: [
      assign(2, findNode(2)),
      count(local(2), NODE.calls, constant(1)),
      store(AT.current, local(2)),
      local(2),
    ],
  },
  { name: "resume", parameters: 1, results: 0, code: store(AT.current, local(0)) },
  {
    name: "allocated",
    parameters: 5,
    results: 0,
    code: [
      assign(5, findNode(5)),
      count(local(5), NODE.objects, constant(1)),
      count(local(5), NODE.space, local(2)),
    ],
  },
];

function assemble() {
  /** @type {(length: number) => Bytes} */
  const integers = (length) => vector(...Array(length).fill(I32));
  /** @type {(id: number, items: Bytes[]) => Bytes} */
  const section = (id, items) => [id, sized(vector(...items))];
  const signatures = FUNCTIONS.map((f) => [0x60, integers(f.parameters), integers(f.results)]);
  const imports = [
    [name("tree"), name("find"), 0, 0], // with the signature of "search"
    [name("tree"), name("memory"), 2, 3, unsigned(PAGES), unsigned(PAGES)], // shared
  ];
  const exported = FUNCTIONS.map((f, index) => [name(f.name), 0, SEARCH + index]);
  const bodies = FUNCTIONS.map((f) => sized(vector([1, I32]), f.code, END));
  return new Uint8Array(
    flatten([
      [...Buffer.from("\0asm"), 1, 0, 0, 0],
      section(1, signatures),
      section(2, imports),
      section(3, [...FUNCTIONS.keys()]),
      section(7, exported),
      section(10, bodies),
    ]),
  );
}

/**
 * @param {import("./tree.js").Tree} tree
 * @param {WebAssembly.Memory} memory
 */
function instantiateHooks(tree, memory) {
  const imports = { tree: { find: tree.find.bind(tree), memory } };
  return new WebAssembly.Instance(new WebAssembly.Module(assemble()), imports).exports;
}

module.exports = { instantiateHooks };
