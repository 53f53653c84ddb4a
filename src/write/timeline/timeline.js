// A row for each process and a lane for each kind of event. Positions in time are slots.
"use strict";

class Timeline {
  // In the order of `enum lane`.
  static LANES = [
    { name: "CPU samples", color: "#f76707" },
    { name: "Off-CPU", color: "#868e96", dimension: "time" },
    { name: "Syscalls", color: "#228be6" },
    { name: "io_uring", color: "#12b886" },
    { name: "Page faults", color: "#be4bdb" },
    { name: "Switches", color: "#fab005" },
    { name: "Other events", color: "#e64980" },
  ];
  static LANE_HEIGHT = 22;
  static BAR_WIDTH = 3;
  static FEWEST_SLOTS = 8;

  constructor(data) {
    this.data = data;
    this.ui = (name) => document.getElementById(`timeline-${name}`);
    this.rows = data.processes.map((process) => this.makeRow(process));
    this.reset = /** @type {HTMLButtonElement} */ (this.ui("reset"));
    this.reset.onclick = () => this.zoom(0, data.slotCount);
    const [shown, all] = [data.processes.length, data.processCount];
    this.ui("hint").textContent =
      (shown < all ? `The ${shown} busiest of ${all} processes. ` : "") +
      "Drag to zoom. Each kind of lane has one scale.";
    [this.from, this.to] = [0, data.slotCount];
  }

  makeRow(process) {
    const { element } = page;
    const lanes = process.lanes
      .map((pairs, kind) => ({ ...Timeline.LANES[kind], kind, pairs, total: element("span") }))
      .filter((lane) => lane.pairs.length > 0);
    const facts = [`pid ${process.tgid}`];
    if (process.threads > 1) facts.push(`${process.threads} threads`);
    if ("exit" in process) facts.push(`exit ${process.exit}`);
    const label = element(
      "div",
      { className: "timeline-process" },
      element("b", {}, process.name || "?"),
      element("span", { className: "muted" }, facts.join(" · ")),
    );
    label.style.paddingLeft = `${14 * Math.min(process.depth, 6)}px`;
    const names = lanes.map((lane) =>
      element("div", {}, element("span", { className: "muted" }, lane.name), lane.total),
    );
    const row = { process, lanes, canvas: element("canvas", { ariaHidden: true }) };
    row.canvas.onpointerdown = (event) => this.startDrag(event);
    row.canvas.onpointermove = (event) => this.hover(event, row);
    row.canvas.onpointerup = (event) => this.endDrag(event);
    row.canvas.onpointerleave = row.canvas.onpointercancel = () => this.leave();
    const columns = [label, element("div", { className: "timeline-lanes" }, ...names), row.canvas];
    this.ui("rows").append(element("div", { className: "timeline-row" }, ...columns));
    return row;
  }

  timeOf(slot) {
    return this.data.origin + slot * this.data.slotLength;
  }

  xOf(slot) {
    return ((slot - this.from) / (this.to - this.from)) * this.width;
  }

  slotAt(event) {
    const share = (event.clientX - event.target.getBoundingClientRect().left) / this.width;
    return this.from + Math.min(Math.max(share, 0), 1) * (this.to - this.from);
  }

  zoom(from, to) {
    const { slotCount } = this.data;
    const length = Math.min(Math.max(Math.round(to - from), Timeline.FEWEST_SLOTS), slotCount);
    this.from = Math.min(Math.max(Math.round(from), 0), slotCount - length);
    this.to = this.from + length;
    this.draw();
  }

  startDrag(event) {
    this.dragStart = this.slotAt(event);
    event.target.setPointerCapture(event.pointerId);
  }

  endDrag(event) {
    const ends = [this.dragStart ?? this.slotAt(event), this.slotAt(event)].sort((a, b) => a - b);
    this.leave();
    if (this.xOf(ends[1]) - this.xOf(ends[0]) > 4) this.zoom(...ends);
  }

  leave() {
    this.dragStart = null;
    this.ui("brush").hidden = true;
    page.showTooltip();
  }

  hover(event, row) {
    const slot = Math.min(this.slotAt(event), this.to - 0.001);
    const bar = Math.floor((slot - this.from) / this.step);
    const start = this.from + bar * this.step;
    const stretch = this.dragStart == null ? [start, start + this.step] : [this.dragStart, slot];
    const ends = stretch.map((edge) => this.xOf(edge));
    const brush = this.ui("brush");
    brush.hidden = false;
    brush.style.left = `${row.canvas.offsetLeft + Math.min(...ends)}px`;
    brush.style.width = `${Math.abs(ends[1] - ends[0])}px`;
    const time = (ns) => page.format(ns, "time");
    page.showTooltip(
      event,
      `+${time(this.timeOf(start))}, for ${time(this.step * this.data.slotLength)}`,
      ...row.lanes
        .filter((lane) => lane.bars[bar] > 0)
        .map((lane) => `${lane.name}: ${page.format(lane.bars[bar], lane.dimension)}`),
    );
  }

  // Sums each lane's slots into bars. Returns the tallest bar of each kind of lane.
  sumBars() {
    const tallest = Timeline.LANES.map(() => 0);
    for (const lane of this.rows.flatMap((row) => row.lanes)) {
      lane.bars = new Float64Array(Math.ceil((this.to - this.from) / this.step));
      for (let i = 0; i < lane.pairs.length; i += 2) {
        const slot = lane.pairs[i];
        if (slot >= this.from && slot < this.to) {
          lane.bars[Math.floor((slot - this.from) / this.step)] += lane.pairs[i + 1];
        }
      }
      tallest[lane.kind] = Math.max(tallest[lane.kind], ...lane.bars);
      const total = lane.bars.reduce((sum, value) => sum + value, 0);
      lane.total.textContent = page.format(total, lane.dimension);
    }
    return tallest;
  }

  paint({ process, lanes, canvas }, tallest, lifeColor) {
    const { LANE_HEIGHT } = Timeline;
    const height = Math.max(lanes.length, 1) * LANE_HEIGHT;
    canvas.style.height = `${height}px`;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    const born = this.xOf(process.start / this.data.slotLength);
    const gone = this.xOf(process.end / this.data.slotLength);
    context.fillStyle = lifeColor;
    context.fillRect(born, 0, Math.max(gone - born, 1), height);
    const barWidth = this.xOf(this.from + this.step);
    lanes.forEach((lane, position) => {
      context.fillStyle = lane.color;
      lane.bars.forEach((value, bar) => {
        if (value === 0) return;
        const size = Math.max((value / tallest[lane.kind]) * (LANE_HEIGHT - 4), 2);
        const [left, right] = [bar, bar + 1].map((edge) => Math.round(edge * barWidth));
        context.fillRect(left, (position + 1) * LANE_HEIGHT - 1 - size, right - left, size);
      });
    });
  }

  drawAxis() {
    const [start, end] = [this.timeOf(this.from), this.timeOf(this.to)];
    const least = Math.max(((end - start) * 90) / this.width, 1);
    const decade = 10 ** Math.floor(Math.log10(least));
    const gap = decade * [1, 2, 5, 10].find((factor) => decade * factor >= least);
    const power = Math.min(Math.floor(Math.log10(end) / 3), 3);
    const [unit, size] = [["ns", "µs", "ms", "s"][power], 1000 ** power];
    const ticks = [];
    for (let count = Math.ceil(start / gap); count * gap < end && ticks.length < 100; count++) {
      const tick = page.element("span", {}, `${Number(((count * gap) / size).toFixed(9))} ${unit}`);
      tick.style.left = `${((count * gap - start) / (end - start)) * this.width}px`;
      ticks.push(tick);
    }
    this.ui("ticks").replaceChildren(...ticks);
  }

  draw() {
    const slots = this.to - this.from;
    this.width = Math.max(this.ui("ticks").clientWidth, 1);
    this.step = Math.ceil((slots * Timeline.BAR_WIDTH) / this.width);
    const tallest = this.sumBars();
    const lifeColor = page.style("--raised");
    for (const row of this.rows) this.paint(row, tallest, lifeColor);
    this.drawAxis();
    const isWhole = slots === this.data.slotCount;
    const offset = (slot) => `+${(this.timeOf(slot) / 1e9).toFixed(9).replace(/\.?0+$/, "")}s`;
    this.reset.disabled = isWhole;
    const flags = `--since ${offset(this.from)} --until ${offset(this.to)}`;
    this.ui("flags").textContent = isWhole ? "" : flags;
  }

  key(event) {
    const quarter = (this.to - this.from) / 4;
    const moves = {
      Escape: [-this.from, this.data.slotCount],
      ArrowLeft: [-quarter, -quarter],
      ArrowRight: [quarter, quarter],
      "+": [quarter, -quarter],
      "-": [-2 * quarter, 2 * quarter],
    }[event.key];
    if (moves) this.zoom(this.from + moves[0], this.to + moves[1]);
    return Boolean(moves);
  }
}

page.panel("timeline", (data) => new Timeline(data));
