// The timeline: its axis, and selecting a stretch of time with the pointer or the keyboard.
"use strict";

class Timeline {
  static DRAG_PIXELS_MIN = 4;
  static TICK_WORTH_SAYING = 1e6;

  /** @param {PageData} data @param {Labels} labels @param {Change} change */
  constructor(data, labels, change) {
    this.data = data;
    this.change = change;
    this.lanes = new Lanes(data, labels);
    this.rows = new TimelineRows(this.lanes, (label) =>
      change({ where: toggled(this.view.where, label) }),
    );
    /** @type {View} */
    this.view = null;
    /** @type {Search} */
    this.search = null;
    this.sight = this.lanes.whole;
    this.width = 0;
    this.anchor = null; // the time at which a drag began
    this.card = page.byId("timeline");
    this.card.hidden = false;
    this.ticks = page.byId("timeline-ticks");
    for (const row of [this.rows.all, this.rows.heap, ...this.rows.threads].filter(Boolean)) {
      row.canvas.onpointerdown = (event) => this.startDrag(event);
      row.canvas.onpointermove = (event) => this.follow(event, row);
      row.canvas.onpointerup = (event) => this.endDrag(event);
      row.canvas.onpointerleave = row.canvas.onpointercancel = () => this.cancelDrag();
    }
    page.byId("timeline-in").onclick = () => this.zoomIn();
    page.byId("timeline-out").onclick = () => this.zoomOut();
    page.byId("timeline-waiting").hidden = !this.lanes.hasWaits;
    const notes = ["Drag to select a time; click a thread to select it."];
    const { leftOutCount } = this.rows;
    if (leftOutCount > 0) notes.push(`${page.format(leftOutCount)} quieter threads have no row.`);
    if (data.timeline.hasJoinedWaits && !this.lanes.wall) {
      notes.push("Waits that are close together are joined, so a selection's are estimates.");
    }
    if (data.tick >= Timeline.TICK_WORTH_SAYING) {
      notes.push(`Times are rounded down to ${page.format(data.tick, "time")}.`);
    }
    page.byId("timeline-hint").textContent = notes.join(" ");
    const refit = () => this.ticks.clientWidth !== this.width && this.draw();
    new ResizeObserver(refit).observe(this.ticks);
  }

  /** @param {View} view @param {Search} search */
  show(view, search) {
    this.view = view;
    this.search = search;
    this.sight = view.sight ?? this.lanes.whole;
    const type = this.lanes.typeFor(view.type);
    page.byId("timeline-type").textContent = type === this.lanes.wall ? "running" : type?.name;
    page.byId("timeline-type").hidden = !type;
    page.byId("timeline-out").disabled = !view.sight;
    this.draw();
  }

  draw() {
    this.width = this.ticks.clientWidth;
    if (this.width === 0) return;
    this.rows.draw(this.view, this.search, this.sight, this.width);
    this.drawAxis();
    this.drawBrush(this.view.stretch);
  }

  xOf(time) {
    const [from, to] = this.sight;
    return Math.min(Math.max((time - from) / (to - from), 0), 1) * this.width;
  }

  timeAt(event) {
    const [from, to] = this.sight;
    const share = (event.clientX - this.ticks.getBoundingClientRect().left) / this.width;
    return from + Math.min(Math.max(share, 0), 1) * (to - from);
  }

  // Ends become round numbers, and whole ticks, so that the flags for them select the same samples.
  /** @returns {Stretch} */
  round(from, to) {
    const [start, end] = this.sight;
    const pixel = 10 ** Math.floor(Math.log10((end - start) / this.width));
    const tick = this.data.tick || 1;
    const step = Math.ceil(pixel / tick) * tick;
    const first = from <= start ? Math.floor(from / step) : Math.round(from / step);
    const last = to >= end ? Math.ceil(to / step) : Math.round(to / step);
    return [Math.max(first, 0) * step, Math.max(last, first + 1) * step];
  }

  // Selecting a time asks what happened then, which only a type with times can answer.
  /** @param {"step" | "detail"} kind */
  select(from, to, kind) {
    const type = this.data.types.indexOf(this.lanes.typeFor(this.view.type));
    this.change({ stretch: this.round(from, to), type: type < 0 ? this.view.type : type }, kind);
  }

  startDrag(event) {
    if (event.button !== 0) return;
    this.anchor = this.timeAt(event);
    event.target.setPointerCapture(event.pointerId);
  }

  /** @returns {Stretch} */
  dragged(event) {
    const time = this.timeAt(event);
    return [Math.min(this.anchor, time), Math.max(this.anchor, time)];
  }

  follow(event, row) {
    const { barCount } = this.rows;
    if (this.anchor !== null) {
      this.drawBrush(this.dragged(event));
      return page.showTooltip(event, words.stretch(this.round(...this.dragged(event))));
    }
    const time = this.timeAt(event);
    const bar = Math.min(Math.floor((this.xOf(time) / this.width) * barCount), barCount - 1);
    const length = page.format(Math.round((this.sight[1] - this.sight[0]) / barCount), "time");
    const when = `${words.offset(this.round(time, time)[0])}, for ${length}`;
    return page.showTooltip(event, when, ...row.describe(bar));
  }

  // A click without a drag selects everything again.
  endDrag(event) {
    if (this.anchor === null) return;
    const [from, to] = this.dragged(event);
    this.cancelDrag();
    if (this.xOf(to) - this.xOf(from) >= Timeline.DRAG_PIXELS_MIN) this.select(from, to, "step");
    else this.change({ stretch: null });
  }

  cancelDrag() {
    this.anchor = null;
    this.drawBrush(this.view.stretch);
    page.showTooltip();
  }

  // The stretch of `length` around `middle`, moved to lie inside the recording.
  /** @returns {Stretch} */
  within(middle, length) {
    const [start, end] = this.lanes.whole;
    const size = Math.min(Math.max(Math.round(length), 10 * (this.data.tick || 1)), end - start);
    const from = Math.min(Math.max(Math.round(middle - size / 2), start), end - size);
    return [from, from + size];
  }

  zoom(middle, length) {
    const sight = this.within(middle, length);
    this.change({ sight: String(sight) === String(this.lanes.whole) ? null : sight });
  }

  // To the selection with a margin, and from there by halves.
  zoomIn() {
    const [from, to] = this.view.stretch ?? this.sight;
    this.zoom((from + to) / 2, Math.min(1.2 * (to - from), (this.sight[1] - this.sight[0]) / 2));
  }

  zoomOut() {
    const [from, to] = this.sight;
    this.zoom((from + to) / 2, 3 * (to - from));
  }

  /** @param {Stretch | null} stretch */
  drawBrush(stretch) {
    const brush = page.byId("timeline-brush");
    brush.hidden = !stretch;
    if (!stretch) return;
    brush.style.right = `${12 + this.width - this.xOf(stretch[1])}px`;
    brush.style.width = `${this.xOf(stretch[1]) - this.xOf(stretch[0])}px`;
  }

  drawAxis() {
    const [start, end] = this.sight;
    const least = Math.max(((end - start) * 70) / this.width, 1);
    const decade = 10 ** Math.floor(Math.log10(least));
    const gap = decade * [1, 2, 5, 10].find((factor) => decade * factor >= least);
    const power = Math.min(Math.floor(Math.log10(end) / 3), 3);
    const [unit, size] = [["ns", "µs", "ms", "s"][power], 1000 ** power];
    const ticks = [];
    for (let count = Math.ceil(start / gap); count * gap < end && ticks.length < 100; count++) {
      const text = `${Number(((count * gap) / size).toFixed(9))} ${unit}`;
      const x = this.xOf(count * gap);
      if (x + 7 * text.length > this.width) break;
      ticks.push(page.element("span", {}, text));
      ticks.at(-1).style.left = `${x}px`;
    }
    this.ticks.replaceChildren(...ticks);
  }

  // An arrow selects the first tenth; then arrows move the selection, or with Shift its end.
  key({ key, shiftKey, target }) {
    const zoom = { "+": () => this.zoomIn(), "-": () => this.zoomOut() }[key];
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (zoom && this.width > 0) zoom();
    if (!this.card.contains(target) || !direction) return Boolean(zoom);
    const [start, end] = this.sight;
    const step = (direction * (end - start)) / 20;
    const [from, to] = this.view.stretch ?? [];
    if (!this.view.stretch) this.select(start, start + 2 * Math.abs(step), "step");
    else if (shiftKey) this.select(from, Math.min(to + step, this.lanes.whole[1]), "detail");
    else this.select(...this.within((from + to) / 2 + step, to - from), "detail");
    return true;
  }
}
