// The boxes of the graph. A frame's children are made when they are first asked for, so the work
// follows what is in sight and not the size of the profile.
"use strict";

class Frame {
  /** @param {CallTree} tree @param {Measure} measure @param {Frame} parent */
  constructor(tree, measure, parent, id) {
    this.tree = tree;
    this.measure = measure;
    this.parent = parent;
    this.id = id;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.start = 0;
    this.width = 0;
    this.value = 0;
    this.base = 0;
    this.flat = 0;
    this.nodes = [];
    /** @type {Frame[]} */
    this.made = null;
  }

  /** @param {"flat" | "cum"} column */
  count(node, column) {
    const { width, value, base } = this.measure;
    this.width += width[column][node];
    this.value += value[column][node];
    if (base) this.base += base[column][node];
  }

  /** @returns {Frame[]} */
  makeChildren() {
    return [];
  }

  // Whether it, or a frame below it, is a match.
  /** @param {Search} search */
  holds(search) {
    return Boolean(search.isMatch[this.id]);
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

  // The functions from below the root down to this frame.
  get path() {
    const ids = [];
    for (let at = /** @type {Frame} */ (this); at.parent; at = at.parent) ids.push(at.id);
    return ids.reverse();
  }

  // The frame as far along `path` as there are any.
  follow(path) {
    let frame = /** @type {Frame} */ (this);
    for (const id of path) {
      const child = frame.children.find((candidate) => candidate.id === id);
      if (!child) break;
      frame = child;
    }
    return frame;
  }
}

// From the top down, a frame joins the nodes of one function under one frame.
class CalleeFrame extends Frame {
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

  holds(search) {
    return super.holds(search) || this.nodes.some((node) => search.isBelow[node]);
  }

  makeChildren() {
    const { tree, measure } = this;
    const children = new Map();
    for (const node of this.nodes) {
      for (let child = node + 1; child < node + tree.sizes[node]; child += tree.sizes[child]) {
        if (!measure.width.cum[child] && !measure.base) continue;
        const id = tree.functionOf[child];
        if (!children.has(id)) children.set(id, new CalleeFrame(tree, measure, this, id));
        children.get(id).add(child);
      }
    }
    // One node's children are in order of name already.
    const folded = children.get(FOLDED) ?? [];
    children.delete(FOLDED);
    const frames = [...children.values()];
    const nameOf = (frame) => tree.functions[frame.id].name;
    if (this.nodes.length > 1) frames.sort((a, b) => compare(nameOf(a), nameOf(b)));
    return frames.concat(folded);
  }
}

// In the inverted graph a frame stands for many stacks, each read toward the root. `nodes` has
// pairs: the node that holds a stack's values, and the one to read next.
class CallerFrame extends Frame {
  constructor(tree, measure, parent, id) {
    super(tree, measure, parent, id);
    /** @type {"flat" | "cum"} */
    this.column = parent ? parent.column : id ? "cum" : "flat";
  }

  // Function 0 starts each stack at its leaf; any other, at that function's outermost call.
  static root(tree, measure, id) {
    const root = new CallerFrame(tree, measure, null, id);
    for (const node of id ? tree.callsOf(id) : []) root.add(node, tree.parents[node]);
    for (let node = 0; id === 0 && node < tree.count; node++) {
      if (measure.value.flat[node] || measure.base?.flat[node]) root.add(node, node);
    }
    return root;
  }

  add(node, next) {
    this.count(node, this.column);
    if (next !== 0) this.nodes.push(node, next);
  }

  makeChildren() {
    const { tree, measure, nodes } = this;
    const children = new Map();
    for (let i = 0; i < nodes.length; i += 2) {
      const id = tree.functionOf[nodes[i + 1]];
      let child = children.get(id);
      if (!child) children.set(id, (child = new CallerFrame(tree, measure, this, id)));
      child.add(nodes[i], tree.parents[nodes[i + 1]]);
    }
    this.nodes = [];
    return [...children.values()].sort((a, b) => b.width - a.width);
  }
}
