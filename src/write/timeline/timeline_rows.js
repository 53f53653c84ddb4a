// The timeline's rows: their headings, their totals and their bars.
"use strict";

class TimelineRows {
  static THREADS_MAX = 200;
  static BAR_WIDTH = 3;

  /** @param {Lanes} lanes @param {(label: number) => void} toggle */
  constructor(lanes, toggle) {
    this.lanes = lanes;
    const { threads, data } = lanes;
    const list = page.byId("timeline-rows");
    const threadList = page.element("div", { id: "timeline-threads" });
    this.all = lanes.timed.length > 0 ? this.addRow(list, "all", "") : null;
    this.heap = data.timeline.heap.length > 0 ? this.addRow(list, "heap", "Heap") : null;
    list.append(threadList);
    this.laneOfThread = new Int32Array(threads.length).fill(-1);
    this.threads = [];
    const processes = this.chooseThreads();
    for (const [pid, positions] of processes) {
      if (processes.size > 1) threadList.append(this.headingOf(pid, threads[positions[0]].name));
      for (const position of positions) {
        const { label, name, id } = threads[position];
        const button = page.element(
          "button",
          { className: "link", title: "Select this thread", onclick: () => toggle(label) },
          name || (id ? "thread" : `pid ${pid}`),
          page.element("span", { className: "muted" }, id && ` ${id}`),
        );
        this.laneOfThread[position] = this.threads.length;
        this.threads.push({ ...this.addRow(threadList, "thread", button), label, button });
      }
    }
    this.barCount = 1;
    this.remember = makeMemory();
  }

  // The busiest threads, by process; a trace's processes are in the order of their tree.
  chooseThreads() {
    const { threads, timed, labels, threadOfSet, data } = this.lanes;
    const weights = new Float64Array(threads.length);
    for (const type of timed) {
      const sums = this.lanes.samplesOf(type).sumBySet(labels.sets.length, null);
      const total = sums.reduce((a, b) => a + b);
      threadOfSet.forEach((thread, set) => thread >= 0 && (weights[thread] += sums[set] / total));
    }
    const used = [...threads.keys()].filter((position) => weights[position] > 0);
    const busiest = used.sort((a, b) => weights[b] - weights[a]).slice(0, TimelineRows.THREADS_MAX);
    this.leftOutCount = used.length - busiest.length;
    const ranks = new Map(data.timeline.processes?.map(({ pid }, rank) => [String(pid), rank]));
    const order = ({ pid, id }) => [ranks.get(pid) ?? Number(pid), Number(id)];
    busiest.sort((a, b) => {
      const [first, second] = [order(threads[a]), order(threads[b])];
      return first[0] - second[0] || first[1] - second[1];
    });
    const processes = new Map();
    for (const position of busiest) addToGroup(processes, threads[position].pid, position);
    return processes;
  }

  headingOf(pid, threadName) {
    const known = this.lanes.data.timeline.processes?.find((each) => String(each.pid) === pid);
    const facts = ` pid ${pid || "unknown"}${known?.exit == null ? "" : ` · exit ${known.exit}`}`;
    const name = page.element("b", {}, known?.name ?? threadName);
    const heading = page.element("div", { className: "timeline-process" }, name, facts);
    heading.style.paddingLeft = `${12 + 12 * Math.min(known?.depth ?? 0, 6)}px`;
    return heading;
  }

  addRow(list, kind, title) {
    const total = page.element("span", { className: "timeline-total" });
    const canvas = page.element("canvas", { ariaHidden: true });
    const name = page.element("span", { className: "timeline-name" }, title);
    const heading = page.element("div", {}, name, total);
    const element = page.element("div", { className: `timeline-row ${kind}` }, heading, canvas);
    list.append(element);
    /** @type {(bar: number) => string[]} */
    const describe = () => [];
    return { element, name, total, canvas, describe };
  }

  /** @param {View} view @param {Search} search @param {Stretch} sight */
  draw(view, search, sight, width) {
    const { lanes } = this;
    const { labels } = lanes;
    const type = lanes.typeFor(view.type);
    const barCount = (this.barCount = Math.max(Math.floor(width / TimelineRows.BAR_WIDTH), 2));
    const stretch = view.stretch ?? lanes.whole;
    const scene = { type, isFound: search?.findStacks(), sight, barCount, width, stretch };
    if (this.all) this.drawSum(scene, labels.admitted(view.where));
    if (this.heap) this.drawHeap(scene);
    if (view.tab !== "timeline") return;
    // Threads that are not selected stay in sight, so that they can be.
    const isThread = new Set(lanes.threads.map(({ label }) => label));
    const others = view.where.filter((id) => !isThread.has(id));
    const laneOf = (thread) => this.laneOfThread[thread] ?? -1;
    this.drawLanes("threads", this.threads, scene, labels.admitted(others), laneOf, 24);
    for (const { element, button, label } of this.threads) {
      const isSelected = view.where.includes(label);
      button.ariaPressed = isSelected;
      element.classList.toggle("left-out", !isSelected && others.length < view.where.length);
    }
  }

  drawSum(scene, isAdmitted) {
    const { threads, threadOfSet } = this.lanes;
    const { size } = new Set(threadOfSet.filter((thread, set) => thread >= 0 && isAdmitted[set]));
    const count = `${size < threads.length ? `${size} of` : "All"} ${threads.length} threads`;
    this.all.name.textContent = threads.length > 1 ? count : threads[0]?.name || "Samples";
    this.drawLanes("all", [this.all], scene, isAdmitted, () => 0, 34);
  }

  // Samples rise from a lane's floor, on one scale for all of `rows`. Waits hang from its ceiling.
  drawLanes(name, rows, scene, isAdmitted, laneOf, height) {
    const { lanes, remember } = this;
    const { type, isFound, sight, barCount, width, stretch } = scene;
    const wanted = { type, isAdmitted, laneOf, laneCount: rows.length, sight, barCount };
    const selection = [type, isAdmitted.join("")];
    const bars = remember(`${name} bars`, [...selection, ...sight, barCount], () =>
      lanes.sum(wanted),
    );
    const totals = remember(`${name} totals`, [...selection, ...stretch], () =>
      lanes.sum({ ...wanted, sight: stretch, barCount: 1 }),
    );
    const found = isFound && lanes.sumSamples(wanted, isFound);
    const barLength = (sight[1] - sight[0]) / barCount;
    const tallest = (values, least) => values.reduce((a, b) => Math.max(a, b), least);
    const isTime = type?.dimension === "time";
    const toTime = isTime ? type.scale : 0;
    const both = bars.waiting.map((waited, i) => waited + bars.running[i] * toTime);
    const longest = tallest(both, barLength);
    const busiest = isTime ? longest / type.scale : tallest(bars.running, 0);
    const texts = (running, waiting) => [
      ...(running > 0 ? [page.format(Math.round(running) * type.scale, type.dimension)] : []),
      ...(waiting > 0 ? [`${page.format(Math.round(waiting), "time")} waiting`] : []),
    ];
    const colours = ["--waiting", found ? "--muted" : "--running", "--match"].map(page.style);
    rows.forEach((row, lane) => {
      const context = page.clearCanvas(row.canvas, width, height);
      const own = (values) => values.subarray(lane * barCount, (lane + 1) * barCount);
      TimelineRows.paint(context, own(bars.waiting), longest, colours[0], [width, -height]);
      TimelineRows.paint(context, own(bars.running), busiest, colours[1], [width, height]);
      if (found) TimelineRows.paint(context, own(found), busiest, colours[2], [width, height]);
      row.total.textContent = texts(totals.running[lane], totals.waiting[lane]).join(" · ");
      row.describe = (bar) => texts(own(bars.running)[bar], own(bars.waiting)[bar]);
    });
  }

  drawHeap({ sight, barCount, width, stretch }) {
    const peaks = this.lanes.heapPeaks(sight, barCount);
    const context = page.clearCanvas(this.heap.canvas, width, 34);
    TimelineRows.paint(context, peaks, Math.max(...peaks), page.style("--heap"), [width, 34]);
    const [peak] = this.lanes.heapPeaks(stretch, 1);
    this.heap.total.textContent = `peak ${page.format(peak, "bytes")}`;
    this.heap.describe = (bar) => [`${page.format(peaks[bar], "bytes")} live`];
  }

  // A negative height hangs the bars from the top.
  /** @param {CanvasRenderingContext2D} context @param {Float64Array} values */
  static paint(context, values, tallest, colour, [width, height]) {
    const edge = (bar) => Math.round((bar * width) / values.length);
    context.fillStyle = colour;
    values.forEach((value, bar) => {
      if (value <= 0) return;
      const size = Math.max((value / tallest) * Math.abs(height), 1.5);
      context.fillRect(edge(bar), height < 0 ? 0 : height - size, edge(bar + 1) - edge(bar), size);
    });
  }
}
