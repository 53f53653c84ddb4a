// The call tree and its sums. Nothing here touches the document.
"use strict";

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
    this.sizes = new Uint32Array(count).fill(1);
    const path = [0];
    for (let node = 1; node < count; node++) {
      const depth = data.nodes[2 * node - 2];
      this.functionOf[node] = data.nodes[2 * node - 1];
      this.parents[node] = path[depth - 1];
      path[depth] = node;
    }
    this.sizes = this.accumulate(this.sizes);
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

  // The sum of the stacks that hold a matching function.
  sumMatching(isMatch, cum) {
    let sum = 0;
    for (let node = 1; node < this.count; ) {
      const matches = isMatch[this.functionOf[node]];
      if (matches) sum += cum[node];
      node += matches ? this.sizes[node] : 1;
    }
    return sum;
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
  constructor(parent, id) {
    this.parent = parent;
    this.id = id;
    this.depth = parent ? parent.depth + 1 : 0;
    this.start = this.width = this.value = this.base = 0;
    this.made = null;
  }

  get children() {
    if (!this.made) {
      this.made = this.makeChildren();
      let start = this.start;
      for (const child of this.made) {
        child.start = start;
        start += child.width;
      }
    }
    return this.made;
  }
}

class CalleeFrame extends Frame {
  constructor(tree, measure, parent = null, node = 0) {
    super(parent, tree.functionOf[node]);
    this.tree = tree;
    this.measure = measure;
    this.node = node;
    this.width = measure.width.cum[node];
    this.value = measure.value.cum[node];
    this.base = measure.base?.cum[node];
    this.flat = measure.value.flat[node];
  }

  makeChildren() {
    const { tree, measure, node } = this;
    const children = [];
    for (let child = node + 1; child < node + tree.sizes[node]; child += tree.sizes[child]) {
      if (measure.width.cum[child] > 0) children.push(new CalleeFrame(tree, measure, this, child));
    }
    return children;
  }
}

// In the inverted graph a frame stands for many stacks, each read from its leaf toward the root.
class CallerFrame extends Frame {
  constructor(tree, measure, parent, id) {
    super(parent, id);
    this.tree = tree;
    this.measure = measure;
    this.stacks = []; // pairs: a leaf, and the node of that stack to read next
  }

  static root(tree, measure) {
    const root = new CallerFrame(tree, measure, null, 0);
    for (let node = 0; node < tree.count; node++) {
      if (measure.value.flat[node] || measure.base?.flat[node]) root.add(node, node);
    }
    return root;
  }

  add(leaf, next) {
    const { width, value, base } = this.measure;
    this.width += width.flat[leaf];
    this.value += value.flat[leaf];
    if (base) this.base += base.flat[leaf];
    if (next !== 0) this.stacks.push(leaf, next);
  }

  makeChildren() {
    const { tree, measure, stacks } = this;
    const children = new Map();
    for (let i = 0; i < stacks.length; i += 2) {
      const id = tree.functionOf[stacks[i + 1]];
      let child = children.get(id);
      if (!child) children.set(id, (child = new CallerFrame(tree, measure, this, id)));
      child.add(stacks[i], tree.parents[stacks[i + 1]]);
    }
    this.stacks = null;
    return [...children.values()].filter((c) => c.width > 0).sort((a, b) => b.width - a.width);
  }
}
