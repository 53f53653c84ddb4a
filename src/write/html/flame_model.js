// The call tree, and what can be read from it for any values. Nothing here touches the document.
"use strict";

const FOLDED = 1; // the function, and the site, that stands for folded nodes

function compare(a, b) {
  return a < b ? -1 : Number(a > b);
}

function escapeRegex(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

function toggled(items, item) {
  return items.includes(item) ? items.filter((other) => other !== item) : [...items, item];
}

function addToGroup(groups, key, item) {
  if (groups.has(key)) groups.get(key).push(item);
  else groups.set(key, [item]);
}

// Gives `remember(name, inputs, make)`, which runs `make` unless its inputs are those of the last
// time under that name.
function makeMemory() {
  const results = new Map();
  /** @template T @param {() => T} make @returns {T} */
  return function remember(name, inputs, make) {
    const last = results.get(name);
    if (last?.inputs.every((input, i) => input === inputs[i])) return last.result;
    const result = make();
    results.set(name, { inputs, result });
    return result;
  };
}

/** @typedef {{flat: Float64Array, cum: Float64Array}} Sums */

// A node is a function at one line. Nodes are in depth-first order, so a subtree is a range.
// Node 0, and function 0, is the root.
class CallTree {
  /** @param {PageData} data */
  constructor(data) {
    const functions = [["all", "", ""], ["(folded)", "", ""]].concat(data.functions);
    this.functions = functions.map(([name, object, file]) => ({ name, object, file }));
    this.data = data;
    const functionOfSite = new Uint32Array(2 + data.sites.length / 3);
    functionOfSite[FOLDED] = FOLDED;
    for (let site = 2, id = 0; site < functionOfSite.length; site++) {
      functionOfSite[site] = id += data.sites[3 * (site - 2)];
    }
    const count = (this.count = data.nodeSites.length);
    const functionOf = (this.functionOf = new Uint32Array(count));
    const parents = (this.parents = new Uint32Array(count));
    const sizes = (this.sizes = new Uint32Array(count).fill(1));
    for (let node = 1; node < count; node++) {
      let parent = node - 1;
      for (let climb = data.nodeClimbs[node]; climb > 0; climb--) parent = parents[parent];
      parents[node] = parent;
      functionOf[node] = functionOfSite[data.nodeSites[node]];
    }
    for (let node = count - 1; node > 0; node--) sizes[parents[node]] += sizes[node];
  }

  // From each node's own value to its subtree's.
  /** @returns {Sums} */
  accumulate(flat) {
    const { parents } = this;
    const cum = flat.slice();
    for (let node = this.count - 1; node > 0; node--) cum[parents[node]] += cum[node];
    return { flat, cum };
  }

  // Each function's values. A recursive one counts at its outermost call only.
  /** @param {Sums} values */
  sumByFunction(values) {
    const { functionOf, sizes, count } = this;
    const flat = new Float64Array(this.functions.length);
    const cum = new Float64Array(this.functions.length);
    const countedUntil = new Uint32Array(this.functions.length);
    for (let node = 1; node < count; node++) {
      const id = functionOf[node];
      flat[id] += values.flat[node];
      if (node < countedUntil[id]) continue;
      cum[id] += values.cum[node];
      countedUntil[id] = node + sizes[node];
    }
    return { flat, cum };
  }

  // The nodes of matching functions that lie below no other, so that no stack is in two of them.
  /** @param {Uint8Array} isMatch */
  outermost(isMatch) {
    const { functionOf, sizes, count } = this;
    const nodes = [];
    for (let node = 1; node < count; ) {
      const isFound = isMatch[functionOf[node]];
      if (isFound) nodes.push(node);
      node += isFound ? sizes[node] : 1;
    }
    return nodes;
  }

  // By node: whether it is one of `nodes`, or above one.
  markCallers(nodes) {
    const { parents, count } = this;
    const isMarked = new Uint8Array(count);
    for (let i = 0; i < nodes.length; i++) {
      for (let at = nodes[i]; !isMarked[at]; at = parents[at]) isMarked[at] = 1;
    }
    return isMarked;
  }

  callsOf(id) {
    const isMatch = new Uint8Array(this.functions.length);
    isMatch[id] = 1;
    return this.outermost(isMatch);
  }

  // A function's callers, callees and lines, each with a value for each of `sides`. As in
  // `report --peek`, a stack counts once for each, and a call of itself is left out.
  /** @param {Sums[]} sides */
  describe(id, sides) {
    const { functionOf, parents, sizes, data } = this;
    const [callers, callees, lines] = [new Map(), new Map(), new Map()];
    const add = (entries, key, node) => {
      if (!entries.has(key)) {
        entries.set(key, { key, flat: sides.map(() => 0), cum: sides.map(() => 0), until: 0 });
      }
      const entry = entries.get(key);
      for (let side = 0; side < sides.length; side++) {
        entry.flat[side] += sides[side].flat[node];
        entry.cum[side] += node < entry.until ? 0 : sides[side].cum[node];
      }
      entry.until = Math.max(entry.until, node + sizes[node]);
    };
    const children = [];
    for (let node = 0; (node = functionOf.indexOf(id, node + 1)) > 0; ) {
      const caller = functionOf[parents[node]];
      if (id !== FOLDED) add(lines, data.nodeSites[node], node);
      if (caller !== id && caller !== 0) add(callers, caller, node);
      for (let child = node + 1; child < node + sizes[node]; child += sizes[child]) {
        if (functionOf[child] !== id) children.push(child);
      }
    }
    for (const child of Uint32Array.from(children).sort()) add(callees, functionOf[child], child);
    const used = (entries) => [...entries.values()].filter(({ cum }) => cum.some(Boolean));
    const withPlace = (entry) => {
      const at = 3 * (entry.key - 2);
      return { ...entry, file: data.files[data.sites[at + 1]], line: data.sites[at + 2] };
    };
    return { callers: used(callers), callees: used(callees), lines: used(lines).map(withPlace) };
  }
}

// The functions that a search finds, and where they are in the tree.
class Search {
  // Text that is no regex is searched as it is. Case matters only when there is a capital.
  /** @param {CallTree} tree @param {Names} names */
  constructor(tree, names, text) {
    const flags = text === text.toLowerCase() ? "i" : "";
    let regex;
    try {
      regex = new RegExp(text, flags);
    } catch {
      regex = new RegExp(escapeRegex(text), flags);
    }
    const holds = (name) => regex.test(name) || name.includes(text);
    this.isMatch = new Uint8Array(tree.functions.length);
    for (let id = FOLDED + 1; id < tree.functions.length; id++) {
      const { name } = tree.functions[id];
      const stem = names.stems[id];
      this.isMatch[id] = Number(holds(name) || (stem !== name && holds(stem)));
    }
    this.tree = tree;
    this.nodes = tree.outermost(this.isMatch);
    this.isBelow = tree.markCallers(this.nodes); // by node: it or a callee is one of `nodes`
  }

  // By node: whether it or a caller matches.
  findStacks() {
    const { count, sizes } = this.tree;
    const isInStack = new Uint8Array(count);
    for (const node of this.nodes) {
      for (let at = node, end = node + sizes[node]; at < end; at++) isInStack[at] = 1;
    }
    return isInStack;
  }
}
