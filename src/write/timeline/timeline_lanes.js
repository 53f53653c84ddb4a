// What the timeline shows: a lane for each thread, and in each the samples and the waits, summed
// into bars. Nothing here touches the document.
"use strict";

/** @typedef {{label: number, name: string, id: string, pid: string}} Thread */

/**
 * Which samples to sum, and into which bars. `laneOf(thread)` is a lane, or -1.
 * @typedef {{type: TypeData, isAdmitted: Uint8Array, laneOf: Function, laneCount: number,
 *   sight: Stretch, barCount: number}} Wanted
 */

// For each of `laneCount` lanes, `barCount` sums that span `sight`.
class Bars {
  /** @param {Wanted} wanted */
  constructor({ laneCount, sight: [from, to], barCount }) {
    this.sums = new Float64Array(laneCount * barCount);
    this.barCount = barCount;
    this.from = from;
    this.barsPerTime = barCount / (to - from);
  }

  // Spreads `value` evenly over `length` from `start`.
  add(lane, start, length, value) {
    const { sums, barCount, from, barsPerTime } = this;
    const left = (start - from) * barsPerTime;
    const right = left + length * barsPerTime;
    if (right < 0 || left >= barCount || lane < 0) return;
    if (right <= Math.floor(left) + 1) {
      if (left >= 0) sums[lane * barCount + Math.floor(left)] += value;
      return;
    }
    for (let bar = Math.max(Math.floor(left), 0); bar < Math.min(right, barCount); bar++) {
      const part = Math.min(bar + 1, right) - Math.max(bar, left);
      sums[lane * barCount + bar] += (value * part) / (right - left);
    }
  }

  // Adds the rows from `first` that share its time and lane, and returns the next. There can be
  // thousands, so those that fit in a tick are summed first and spread once.
  /** @param {Samples} samples @param {Int32Array} lanes @param {Uint8Array} isCounted */
  addRun({ times, values, sets, nodes, count }, first, lanes, isCounted, tick, lengthPerValue) {
    const time = times[first];
    const lane = lanes[sets[first]];
    let row = first;
    let sum = 0;
    for (; row < count && times[row] === time && lanes[sets[row]] === lane; row++) {
      const value = Math.abs(values[row]) * isCounted[nodes[row]];
      if (value * lengthPerValue > tick) this.add(lane, time, value * lengthPerValue, value);
      else sum += value;
    }
    if (sum > 0) this.add(lane, time, tick, sum);
    return row;
  }
}

class Lanes {
  /** @param {PageData} data @param {Labels} labels */
  constructor(data, labels) {
    this.data = data;
    this.labels = labels;
    /** @type {Thread[]} */
    this.threads = [];
    const positions = new Map(); // by the label that selects the thread
    // A thread is known by its id, or else its name.
    this.threadOfSet = Int32Array.from(labels.sets, (_, set) => {
      const label = ["tid", "thread", "pid"].map((key) => labels.find(set, key)).find(Boolean);
      if (!label) return -1;
      if (!positions.has(label)) positions.set(label, positions.size);
      const [name, id, pid] = ["thread", "tid", "pid"].map((key) => labels.valueOf(set, key));
      this.threads[positions.get(label)] ??= { label, id, pid, name };
      return positions.get(label);
    });
    this.threadOfId = new Map(this.threads.map(({ id }, position) => [Number(id), position]));
    this.isWaiting = Uint8Array.from(labels.sets, (_, set) =>
      Number(labels.valueOf(set, "state") === "waiting"),
    );
    this.timed = data.types.filter((type) => this.samplesOf(type).hasTimes);
    // The type that tells of waits, as `record --wall` writes it.
    this.wall = this.timed.find(
      (type) =>
        type.dimension === "time" && this.samplesOf(type).sets.some((set) => this.isWaiting[set]),
    );
    this.everyNode = new Uint8Array(data.nodeSites.length).fill(1);
    this.hasWaits = Boolean(this.wall) || data.timeline.waits?.length > 0;
    this.whole = this.findWhole();
    this.nameThreads();
  }

  // A thread is born with its parent's name, so it goes by the last one that it had.
  nameThreads() {
    const latest = new Float64Array(this.labels.sets.length).fill(-1); // by set
    for (const type of this.timed) {
      const { sets, times, count } = this.samplesOf(type);
      for (let row = 0; row < count; row++) {
        latest[sets[row]] = Math.max(latest[sets[row]], times[row]);
      }
    }
    for (const set of [...latest.keys()].sort((a, b) => latest[a] - latest[b])) {
      const thread = this.threads[this.threadOfSet[set]];
      if (thread) thread.name = this.labels.valueOf(set, "thread") || thread.name;
    }
  }

  /** @param {TypeData} type */
  samplesOf(type) {
    return Samples.of(type.rows, this.data.tick);
  }

  /** @returns {Stretch} */
  findWhole() {
    const { heap } = this.data.timeline;
    const ends = heap.length > 0 ? [0, Math.max(heap.at(-2), 0)] : [];
    for (const type of this.timed) {
      const { times, values, untimedCount } = this.samplesOf(type);
      ends.push(times[untimedCount], times.at(-1));
      if (type === this.wall) ends.push(times.at(-1) + Math.abs(values.at(-1)) * type.scale);
    }
    const [first, last] = ends.length > 0 ? [Math.min(...ends), Math.max(...ends)] : [0, 0];
    // A recording is shown from its start, unless most of that would be empty.
    const tick = this.data.tick || 1;
    return [2 * first < last ? 0 : first, (Math.floor(last / tick) + 1) * tick];
  }

  // The type to draw while the page shows the one at `position`, which may have no times.
  /** @returns {TypeData | undefined} */
  typeFor(position) {
    const { types, shownType } = this.data;
    const cpu = types.find(({ name }) => name === "cpu" || name === "cpu_sample");
    const candidates = [types[position], types[shownType], cpu, ...this.timed];
    return candidates.find((type) => this.timed.includes(type));
  }

  // Calls `use(thread, start, length, waited)` for each wait of an admitted set or thread.
  eachWait(isAdmitted, use) {
    if (this.wall) {
      const { times, values, sets, count, untimedCount } = this.samplesOf(this.wall);
      for (let row = untimedCount; row < count; row++) {
        if (!this.isWaiting[sets[row]] || !isAdmitted[sets[row]]) continue;
        const length = values[row] * this.wall.scale;
        use(this.threadOfSet[sets[row]], times[row], length, length);
      }
      return;
    }
    const admitted = new Set(this.threadOfSet.filter((_, set) => isAdmitted[set]));
    const waits = this.data.timeline.waits ?? [];
    for (let at = 0; at < waits.length; at += 4) {
      const thread = this.threadOfId.get(waits[at]) ?? -1;
      if (admitted.has(thread)) use(thread, waits[at + 1], waits[at + 2], waits[at + 3]);
    }
  }

  // The bars of the samples, or of those at the nodes that have a 1 in `isCounted`. A sample is
  // spread over its tick, or over the time that it stands for.
  /** @param {Wanted} wanted @param {Uint8Array} isCounted */
  sumSamples(wanted, isCounted = this.everyNode) {
    const { type, isAdmitted, laneOf, sight, barCount } = wanted;
    const bars = new Bars(wanted);
    if (!type) return bars.sums;
    const samples = this.samplesOf(type);
    const lanes = this.threadOfSet.map((thread, set) =>
      isAdmitted[set] && !(type === this.wall && this.isWaiting[set]) ? laneOf(thread) : -1,
    );
    const tick = barCount > 1 ? this.data.tick : 0;
    const lengthPerValue = barCount > 1 && type.dimension === "time" ? type.scale : 0;
    for (let row = samples.untimedCount, end = samples.firstAt(sight[1]); row < end; ) {
      row = bars.addRun(samples, row, lanes, isCounted, tick, lengthPerValue);
    }
    return bars.sums;
  }

  // The bars of the samples, and of the waits.
  /** @param {Wanted} wanted */
  sum(wanted) {
    const { isAdmitted, laneOf, barCount } = wanted;
    const waiting = new Bars(wanted);
    // One bar is a total, which counts a sample where it starts, as `report` does.
    const isTotalOfSamples = barCount === 1 && this.wall;
    this.eachWait(isAdmitted, (thread, start, length, waited) =>
      waiting.add(laneOf(thread), start, isTotalOfSamples ? 0 : length, waited),
    );
    return { running: this.sumSamples(wanted), waiting: waiting.sums };
  }

  // The most that the heap held in each of `barCount` bars.
  /** @param {Stretch} sight */
  heapPeaks([from, to], barCount) {
    const { heap } = this.data.timeline;
    const peaks = new Float64Array(barCount);
    const barAt = (time) => ((time - from) * barCount) / (to - from);
    for (let at = 0; at < heap.length; at += 2) {
      const [left, right] = [barAt(heap[at]), barAt(heap[at + 2] ?? to)];
      if (right <= 0 && left < 0) continue;
      const end = Math.min(Math.max(Math.ceil(right), Math.floor(left) + 1), barCount);
      for (let bar = Math.max(Math.floor(left), 0); bar < end; bar++) {
        peaks[bar] = Math.max(peaks[bar], heap[at + 1]);
      }
    }
    return peaks;
  }
}
