// The call tree and its sums. Nothing here touches the document.
"use strict";

function compare(a, b) {
  return a < b ? -1 : Number(a > b);
}

// Nodes are in depth-first order, so a subtree is a range. Node 0, and function 0, is the root.
class CallTree {
  constructor(data) {
    this.functions = [["all", "", ""], ...data.functions].map(([name, object, file]) => ({
      name,
      object,
      file,
    }));
    const count = (this.count = data.nodes.length / 2 + 1);
    this.functionOf = new Uint32Array(count);
    this.parents = new Uint32Array(count);
    const path = [0];
    for (let node = 1; node < count; node++) {
      const depth = data.nodes[2 * node - 2];
      this.functionOf[node] = data.nodes[2 * node - 1];
      this.parents[node] = path[depth - 1];
      path[depth] = node;
    }
    this.sizes = Uint32Array.from(this.accumulate(new Uint8Array(count).fill(1)));
  }

  // From each node's own value to its subtree's.
  accumulate(flat) {
    const cum = Float64Array.from(flat);
    for (let node = this.count - 1; node > 0; node--) cum[this.parents[node]] += cum[node];
    return cum;
  }

  // Each function's values. A recursive one counts at its outermost call only.
  sumByFunction(values) {
    const flat = new Float64Array(this.functions.length);
    const cum = new Float64Array(this.functions.length);
    const countedUntil = new Uint32Array(this.functions.length);
    for (let node = 1; node < this.count; node++) {
      const id = this.functionOf[node];
      flat[id] += values.flat[node];
      if (node < countedUntil[id]) continue;
      cum[id] += values.cum[node];
      countedUntil[id] = node + this.sizes[node];
    }
    return { flat, cum };
  }

  // The matching nodes that lie below no other, so that each stack is in at most one of them.
  outermost(matches) {
    const nodes = [];
    for (let node = 1; node < this.count; ) {
      const isFound = matches(this.functionOf[node]);
      if (isFound) nodes.push(node);
      node += isFound ? this.sizes[node] : 1;
    }
    return nodes;
  }

  callsOf(id) {
    return this.outermost((other) => other === id);
  }
}

// One sample type. Widths sum magnitudes, so that negative values take room too.
class Measure {
  constructor(tree, type, showsBase) {
    const both = (flat) => ({ flat, cum: tree.accumulate(flat) });
    this.type = type;
    this.value = both(type.flat);
    this.base = type.base && both(type.base);
    this.width = both((showsBase ? type.base : type.flat).map(Math.abs));
    this.total = this.width.cum[0];
  }

  format(value) {
    return page.format(value * this.type.scale, this.type.dimension);
  }

  formatChange(change) {
    return (change > 0 ? "+" : "") + this.format(change);
  }
}

// A box of the graph. Its children are made when they are first asked for, so the work follows
// what is in sight and not the size of the profile.
class Frame {
  constructor(tree, measure, parent, id) {
    this.tree = tree;
    this.measure = measure;
    this.parent = parent;
    this.id = id;
    this.depth = parent ? parent.depth + 1 : 0;
    this.start = this.width = this.value = this.base = this.flat = 0;
    this.made = null;
  }

  // `column` is "flat" or "cum".
  count(node, column) {
    const { width, value, base } = this.measure;
    this.width += width[column][node];
    this.value += value[column][node];
    if (base) this.base += base[column][node];
  }

  makeChildren() {
    return [];
  }

  get children() {
    if (!this.made) {
      this.made = this.makeChildren().filter((child) => child.width > 0);
      let start = this.start;
      for (const child of this.made) {
        child.start = start;
        start += child.width;
      }
    }
    return this.made;
  }
}

// From the top down, a frame is one node; below a function whose calls are merged, several.
class CalleeFrame extends Frame {
  constructor(tree, measure, parent, id) {
    super(tree, measure, parent, id);
    this.nodes = [];
  }

  // Function 0 gives the whole profile.
  static root(tree, measure, id) {
    const root = new CalleeFrame(tree, measure, null, id);
    for (const node of id ? tree.callsOf(id) : [0]) root.add(node);
    return root;
  }

  add(node) {
    this.count(node, "cum");
    this.flat += this.measure.value.flat[node];
    this.nodes.push(node);
  }

  makeChildren() {
    const { tree, measure } = this;
    const children = new Map();
    for (const node of this.nodes) {
      for (let child = node + 1; child < node + tree.sizes[node]; child += tree.sizes[child]) {
        const id = tree.functionOf[child];
        if (!children.has(id)) children.set(id, new CalleeFrame(tree, measure, this, id));
        children.get(id).add(child);
      }
    }
    const nameOf = (frame) => tree.functions[frame.id].name;
    const frames = [...children.values()];
    return this.nodes.length > 1 ? frames.sort((a, b) => compare(nameOf(a), nameOf(b))) : frames;
  }
}

// In the inverted graph a frame stands for many stacks, each read toward the root.
class CallerFrame extends Frame {
  constructor(tree, measure, parent, id) {
    super(tree, measure, parent, id);
    this.column = parent ? parent.column : "flat";
    this.stacks = []; // pairs: the node that holds a stack's values, and the one to read next
  }

  // Function 0 starts each stack at its leaf; any other, at that function's outermost call.
  static root(tree, measure, id) {
    const root = new CallerFrame(tree, measure, null, id);
    if (id) {
      root.column = "cum";
      for (const node of tree.callsOf(id)) root.add(node, tree.parents[node]);
      return root;
    }
    for (let node = 0; node < tree.count; node++) {
      if (measure.value.flat[node] || measure.base?.flat[node]) root.add(node, node);
    }
    return root;
  }

  add(node, next) {
    this.count(node, this.column);
    if (next !== 0) this.stacks.push(node, next);
  }

  makeChildren() {
    const { tree, measure, stacks } = this;
    const children = new Map();
    for (let i = 0; i < stacks.length; i += 2) {
      const id = tree.functionOf[stacks[i + 1]];
      if (!children.has(id)) children.set(id, new CallerFrame(tree, measure, this, id));
      children.get(id).add(stacks[i], tree.parents[stacks[i + 1]]);
    }
    this.stacks = [];
    return [...children.values()].sort((a, b) => b.width - a.width);
  }
}
