// The chart of `db history` and `db dashboard`: a value for each run, with its spread and the
// steps. Pointing at a run describes it, a click or an arrow key picks it, and a drag zooms.
"use strict";

function svgShape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Round values, about five, that span `low` to `high`.
function roundTicks(low, high, base) {
  const rough = Math.max((high - low) / 5, Math.abs(high) / 200, Math.abs(low) / 200) || 0.2;
  const power = base ** Math.floor(Math.log(rough) / Math.log(base));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step) - (low === high && low !== 0 ? 1 : 0);
  const last = Math.max(Math.ceil(high / step) + (low === high ? 1 : 0), first + 1);
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

// The lowest and highest value worth the room: all, but for strays far from their neighbours.
function usualRange(points) {
  const rank = (values, share) => values.sort((a, b) => a - b)[Math.floor(values.length * share)];
  const values = points.map((point) => point.value);
  const usual = values.map((_, i) => rank(values.slice(Math.max(i - 2, 0), i + 3), 0.5));
  const reach = points.length < 30 ? Infinity
    : 4 * rank(values.map((value, i) => Math.abs(value - usual[i])), 0.9) || Infinity;
  let [low, high] = [values.at(-1) ?? Infinity, values.at(-1) ?? -Infinity];
  points.forEach((point, i) => {
    const room = Math.max(reach, Math.abs(usual[i]) / 20);
    low = Math.min(low, Math.max(point.low ?? point.value, usual[i] - room));
    high = Math.max(high, Math.min(point.high ?? point.value, usual[i] + room));
  });
  return [low, high];
}

// Shows a series: {points, better, format(value), isBinary}. A point is {run, position, value, low,
// high, count, error, step: {before, after}}, whose value is null where the run failed.
class RunChart {
  constructor(commitUrl) {
    const { element } = page;
    this.commitUrl = commitUrl;
    this.byTime = this.fromZero = false;
    this.plot = element("div", { className: "plot", tabIndex: 0 });
    this.caption = element("div", { className: "caption", ariaLive: "polite" });
    this.reset = element("button", { onclick: () => this.zoom(0, Infinity) }, "Show all");
    const setting = (name, options) =>
      storedRuns.choices(options, false, (value) => {
        this[name] = value;
        this.draw();
      });
    this.toolbar = element("div", { className: "toolbar" },
      setting("byTime", { "By run": false, "By time": true }),
      setting("fromZero", { Fit: false, "From 0": true }), this.reset);
    this.root = element("div", { className: "card chart" }, this.toolbar, this.plot, this.caption);
    this.listen();
  }

  show(series, picked = series.points.length - 1) {
    this.series = series;
    this.picked = picked;
    this.zoom(0, Infinity);
  }

  zoom(first, end) {
    this.first = first;
    this.shown = this.series.points.slice(first, end);
    this.reset.hidden = this.shown.length === this.series.points.length;
    this.draw();
  }

  tickText(tick) {
    return this.series.format(tick).replace(/\.00\b/, "");
  }

  // Sets the functions `x`, of a point, and `y`, of a value.
  layOut() {
    const { shown, plot, series } = this;
    let [low, high] = usualRange(shown.filter(({ value }) => value !== null));
    if (this.fromZero) [low, high] = [Math.min(low, 0), Math.max(high, 0)];
    const ticks = low > high ? [0, 1] : roundTicks(low, high, series.isBinary ? 2 : 10);
    const longest = Math.max(...ticks.map((tick) => this.tickText(tick).length));
    const [left, right] = [18 + 7 * longest, plot.clientWidth - 12];
    const [top, bottom] = [24, plot.clientHeight - 26];
    const place = (point) => (this.byTime ? point.run.time_ns : point.position);
    const span = place(shown.at(-1)) - place(shown[0]);
    const share = (point) => (span ? (place(point) - place(shown[0])) / span : 0.5);
    this.x = (point) => left + 8 + (right - left - 16) * share(point);
    this.depth = (value) => (ticks.at(-1) - value) / (ticks.at(-1) - ticks[0]);
    this.y = (value) => top + (bottom - top) * Math.min(Math.max(this.depth(value), 0), 1);
    this.box = { left, right, top, bottom };
    return ticks;
  }

  drawAxes(svg, ticks) {
    const { x, y, box, shown } = this;
    for (const tick of ticks) {
      const place = { x: box.left - 8, y: y(tick) + 4, "text-anchor": "end" };
      svg.append(
        svgShape("path", { class: "grid", d: `M${box.left},${y(tick)}H${box.right}` }),
        svgShape("text", place, this.tickText(tick)),
      );
    }
    const isShort = shown.at(-1).run.time_ns - shown[0].run.time_ns < 3 * 86400e9;
    let free = 0;
    for (const point of shown) {
      if (x(point) < free) continue;
      const time = storedRuns.when(point.run).slice(...(isShort ? [5, 16] : [0, 10]));
      const text = ((!this.byTime && storedRuns.commitOf(point.run)) || time).slice(0, 12);
      const at = Math.min(x(point), box.right + 10 - 3.5 * text.length);
      if (at < free) break;
      svg.append(svgShape("text", { x: at, y: box.bottom + 18, "text-anchor": "middle" }, text));
      free = at + 100;
    }
  }

  // Points from the edge to a stray that lies past it.
  arrow(point) {
    const d = `M${this.x(point)},${this.y(point.value)}m-4,0h8l-4,`;
    return svgShape("path", { class: "point", d: d + (this.depth(point.value) < 0 ? -6 : 6) });
  }

  drawValues(svg) {
    const { x, y, box, shown } = this;
    const measured = shown.filter((point) => point.value !== null);
    const trace = (key) => measured.map((point) => `${x(point)},${y(point[key] ?? point.value)}`);
    const outline = trace("high").concat(trace("low").reverse());
    const isSparse = shown.length * 7 < box.right - box.left;
    svg.append(
      svgShape("polygon", { class: "range", points: outline.join(" ") }),
      svgShape("polyline", { class: isSparse ? "line" : "line thin", points: trace("value") }),
    );
    for (const point of shown) {
      if (point.value === null)
        svg.append(svgShape("text", { class: "failure", x: x(point) - 4, y: box.bottom - 4 }, "×"));
      else if (Math.abs(this.depth(point.value) - 0.5) > 0.501)
        svg.append(this.arrow(point));
      else if (isSparse)
        svg.append(svgShape("circle", { class: "point", cx: x(point), cy: y(point.value), r: 3 }));
    }
  }

  // The latest steps get their words first, where there is no room for all.
  drawSteps(svg) {
    const { x, y, box, shown } = this;
    const stepped = shown.filter((point) => point.step).reverse();
    let [end, free] = [box.right, Infinity];
    for (const point of stepped) {
      const { before, after } = point.step;
      const at = Math.min(x(point), box.right - 14);
      const kind = storedRuns.changeClass(before, after, this.series.better);
      const mark = svgShape("g", { class: `step ${kind}` },
        svgShape("path", { d: `M${x(point)},${box.top - 4}V${box.bottom}` }));
      const place = { x: at, y: box.top - 9, "text-anchor": "middle" };
      if (at < free) mark.append(svgShape("text", place, storedRuns.changeText(before, after)));
      free = at < free ? at - 54 : free;
      let d = `M${x(point)},${y(after)}H${end}`;
      if (point === stepped.at(-1)) d += `M${box.left},${y(before)}H${x(point)}`;
      svg.append(svgShape("path", { class: "level", d }), mark);
      end = x(point);
    }
  }

  draw() {
    if (!this.series || this.plot.clientWidth === 0) return;
    const ticks = this.layOut();
    const label = `${storedRuns.count(this.shown.length, "point")}; arrow keys go through them`;
    const svg = svgShape("svg", { role: "img", "aria-label": label });
    this.drawAxes(svg, ticks);
    this.drawValues(svg);
    this.drawSteps(svg);
    this.brush = svgShape("path", { class: "brush" });
    this.pointed = svgShape("circle", { class: "marker", r: 0 });
    this.marker = svgShape("circle", { class: "marker picked", r: 0 });
    svg.append(this.brush, this.pointed, this.marker);
    this.plot.replaceChildren(svg);
    this.pick(this.picked);
  }

  mark(circle, point) {
    circle.setAttribute("r", point ? 5.5 : 0);
    if (!point) return;
    circle.setAttribute("cx", this.x(point));
    circle.setAttribute("cy", point.value === null ? this.box.bottom - 8 : this.y(point.value));
  }

  describe({ value, error, low, high, count, step, run }) {
    const { format } = this.series;
    return [
      value === null ? `failed${error ? `: ${error}` : ""}` : format(value),
      count > 1 && `the median of ${count} runs from here`,
      low < high && `${format(low)} to ${format(high)}`,
      step && `a step from ${format(step.before)} to ${format(step.after)}`,
      `${storedRuns.when(run)} UTC`,
      storedRuns.labelsOf(run),
    ].filter(Boolean);
  }

  pick(index) {
    const point = this.series.points[(this.picked = index)];
    this.mark(this.marker, this.shown[index - this.first]);
    const [value, ...rest] = this.describe(point);
    if (point.run.id) rest.push(`run ${point.run.id}`);
    this.caption.replaceChildren(
      point.run.labels.commit ? storedRuns.link(point.run, this.commitUrl) : "",
      page.element("b", {}, value),
      ...rest.map((text) => page.element("span", { className: "muted" }, text)));
  }

  // A position in `shown`.
  nearest(event) {
    const at = event.clientX - this.plot.getBoundingClientRect().left;
    const distance = (i) => Math.abs(this.x(this.shown[i]) - at);
    return this.shown.reduce((best, _, i) => (distance(i) < distance(best) ? i : best), 0);
  }

  listen() {
    const { plot } = this;
    let press = null;
    const isDrag = (event) => press && Math.abs(event.clientX - press.clientX) > 8;
    plot.onpointerdown = (event) => (press = event.button === 0 ? event : null);
    plot.onpointermove = (event) => {
      const point = this.shown[this.nearest(event)];
      this.mark(this.pointed, point);
      page.showTooltip(event, ...this.describe(point));
      if (!isDrag(event)) return;
      plot.setPointerCapture(event.pointerId);
      const [from, { top, bottom }] = [this.x(this.shown[this.nearest(press)]), this.box];
      this.brush.setAttribute("d", `M${from},${top}H${this.x(point)}V${bottom}H${from}Z`);
    };
    plot.onpointerup = (event) => {
      if (!press) return;
      const [from, to] = [press, event].map((end) => this.first + this.nearest(end));
      if (isDrag(event) && from !== to) this.zoom(Math.min(from, to), Math.max(from, to) + 1);
      else this.pick(to);
      press = null;
    };
    plot.onpointerleave = () => {
      press = null;
      this.brush.removeAttribute("d");
      this.mark(this.pointed);
      page.showTooltip();
    };
    plot.onkeydown = (event) => {
      const [first, last] = [this.first, this.first + this.shown.length - 1];
      const moves = { ArrowLeft: this.picked - 1, ArrowRight: this.picked + 1, Home: 0, End: last };
      if (event.key === "Escape") this.zoom(0, Infinity);
      if (!(event.key in moves)) return;
      event.preventDefault();
      this.pick(Math.min(Math.max(moves[event.key], first), last));
    };
  }
}
