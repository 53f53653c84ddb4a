// Samples and their labels, and the sums of those that are selected. Nothing here touches the
// document.
"use strict";

class Labels {
  /** @param {PageData} data */
  constructor(data) {
    this.pairs = [["", ""]].concat(data.labels).map(([key, value]) => ({ key, value }));
    /** @type {number[][]} */
    this.sets = [[]];
    for (const id of data.sets) {
      if (id === 0) this.sets.push([]);
      else this.sets.at(-1).push(id);
    }
  }

  // The label of a set under `key`, or 0.
  find(set, key) {
    return this.sets[set].find((id) => this.pairs[id].key === key) ?? 0;
  }

  valueOf(set, key) {
    return this.pairs[this.find(set, key)].value;
  }

  /** @returns {Map<string, number[]>} */
  byKey(ids) {
    const groups = new Map();
    for (const id of ids) addToGroup(groups, this.pairs[id].key, id);
    return groups;
  }

  // For each set, whether it has one of the labels in `where` under each of their keys.
  admitted(where) {
    const wanted = [...this.byKey(where).values()];
    const admits = (set) => wanted.every((ids) => ids.some((id) => set.includes(id)));
    return Uint8Array.from(this.sets, (set) => Number(admits(set)));
  }
}

// One sample type of one profile, in order of time. Those without a time come first.
class Samples {
  /** @type {WeakMap<RowsData, Samples>} */
  static known = new WeakMap();

  static of(rows, tick) {
    if (!Samples.known.has(rows)) Samples.known.set(rows, new Samples(rows, tick));
    return Samples.known.get(rows);
  }

  /** @param {RowsData} rows */
  constructor(rows, tick) {
    const count = (this.count = rows.values.length);
    const nodes = (this.nodes = new Uint32Array(count));
    const times = (this.times = new Float64Array(count).fill(-1));
    this.values = Float64Array.from(rows.values);
    this.sets = rows.sets ? Uint32Array.from(rows.sets) : new Uint32Array(count);
    for (let row = 0, node = 0; row < count; row++) nodes[row] = node += rows.nodes[row];
    for (let row = 0, at = 0; row < (rows.ticks?.length ?? 0); row++) {
      times[row] = (at += rows.ticks[row]) * tick;
    }
    this.untimedCount = this.firstAt(0);
    this.hasTimes = this.untimedCount < count;
  }

  // The first row at `time` or later.
  firstAt(time) {
    let [low, high] = [0, this.count];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.times[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** @param {Stretch | null} stretch */
  rowsIn(stretch) {
    return stretch ? stretch.map((time) => this.firstAt(time)) : [0, this.count];
  }

  // The magnitudes of the rows in `stretch`, summed for each of `setCount` sets.
  sumBySet(setCount, stretch) {
    const sums = new Float64Array(setCount);
    const [first, end] = this.rowsIn(stretch);
    for (let row = first; row < end; row++) sums[this.sets[row]] += Math.abs(this.values[row]);
    return sums;
  }

  // The selected rows, summed for each of `nodeCount` nodes.
  sumByNode(nodeCount, isAdmitted, stretch) {
    const { nodes, sets, values } = this;
    const flat = new Float64Array(nodeCount);
    const [first, end] = this.rowsIn(stretch);
    for (let row = first; row < end; row++) {
      if (isAdmitted[sets[row]]) flat[nodes[row]] += values[row];
    }
    return flat;
  }

  // The sum of the selected rows' magnitudes; in a difference that pprof wrote, the base's.
  /** @param {Labels} labels */
  total(labels, isAdmitted, stretch) {
    let [all, base] = [0, 0];
    this.sumBySet(labels.sets.length, stretch).forEach((sum, set) => {
      all += isAdmitted[set] * sum;
      if (labels.valueOf(set, "pprof::base") === "true") base += isAdmitted[set] * sum;
    });
    return base || all;
  }
}

// One sample type under one selection: what every view shows. As in `report`, the selection comes
// first, and shares are of the total before the filters of stacks.
class Measure {
  /** @param {CallTree} tree @param {Labels} labels @param {View} view */
  constructor(tree, labels, view) {
    const { data } = tree;
    const type = (this.type = data.types[view.type]);
    const isAdmitted = labels.admitted(view.where);
    this.samples = Samples.of(type.rows, data.tick);
    // A type without times is shown whole, which the page says.
    this.stretch = this.samples.hasTimes ? view.stretch : null;
    this.isNarrowed = Boolean(this.stretch) || view.where.length > 0;
    const samplesOf = (rows) => Samples.of(rows, data.tick);
    const sum = (rows) =>
      tree.accumulate(samplesOf(rows).sumByNode(tree.count, isAdmitted, this.stretch));
    const total = (rows) => samplesOf(rows).total(labels, isAdmitted, this.stretch);
    this.value = sum(type.rows);
    this.base = type.base && sum(type.base);
    this.shown = total(type.rows);
    this.total = type.whole ? total(type.whole) : this.shown;
    if (!this.isNarrowed) this.total = type.declared ?? this.total;
    if (!type.whole) this.shown = this.total;
    // Widths sum magnitudes, so that negative values take room too.
    const drawn = view.base ? this.base : this.value;
    const hasNegatives = drawn.flat.some((value) => value < 0);
    this.width = hasNegatives ? tree.accumulate(drawn.flat.map(Math.abs)) : drawn;
    this.functions = this.sumByFunction(tree, type.rows, this.value);
    this.baseFunctions = this.base && this.sumByFunction(tree, type.base, this.base);
  }

  /** @param {RowsData} rows @returns {Sums} */
  sumByFunction(tree, rows, values) {
    if (!rows.flat || this.isNarrowed) return tree.sumByFunction(values);
    const numbered = (sums) => Float64Array.from([0, 0].concat(sums));
    return { flat: numbered(rows.flat), cum: numbered(rows.cum) };
  }

  format(value) {
    return page.format(value * this.type.scale, this.type.dimension);
  }

  formatExactly(value) {
    return `${page.format(value)} ${this.type.unit}`;
  }

  formatChange(change) {
    return (change > 0 ? "+" : "") + this.format(change);
  }

  share(value) {
    return page.percent(value, this.total);
  }
}
