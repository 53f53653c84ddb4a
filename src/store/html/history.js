// A benchmark or a function over time: a chart, and under it the runs, the latest first.
"use strict";

page.panel("history", ({ history, dimension, scale, rate, cumulative }, section) => {
  const { element } = page;
  const { points } = history;
  const margin = { left: 0, right: 28, top: 18, bottom: 32 };
  const isFunction = history.kind === "function";
  const functionKey = cumulative ? "cum" : "flat";
  const view = { key: isFunction ? functionKey : "value", share: false, byTime: false };
  const chart = element("div", { className: "card chart" });
  const runs = element("div", { className: "card runs" });
  const summary = element("span", { className: "summary" });

  const factorOf = (point) => (view.share ? 100 / (point.total || 1) : scale);
  const valueOf = (point) => (point.error ? null : point[view.key] * factorOf(point));
  const quantity = (value) => page.format(value, dimension) + (rate && value ? "/s" : "");
  const show = (value) => (view.share ? `${value.toFixed(2)}%` : quantity(value));
  const when = (point) => point.time.slice(0, 19).replace("T", " ");
  const labelsOf = (point) => Object.entries(point.labels).map((pair) => pair.join("=")).join("  ");
  const rangeOf = (point) =>
    point.min < point.max ? `${show(point.min * scale)} to ${show(point.max * scale)}` : "";

  function change(from, to) {
    if (!from || to === null || to === from) return "";
    const isWorse = to > from === (history.better === "lower");
    const text = (to > from ? "+" : "") + page.percent(to - from, Math.abs(from));
    return element("span", { className: isWorse ? "more" : "less" }, text);
  }

  function shape(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  // Round values that span zero and every run, so that noise does not look like a cliff.
  function chooseTicks() {
    const values = points.flatMap((point) => [valueOf(point) ?? 0, (point.max ?? 0) * scale]);
    const low = values.reduce((a, b) => Math.min(a, b), 0);
    const high = values.reduce((a, b) => Math.max(a, b), 0) || 1;
    const rough = (high - low) / 5;
    const base = dimension === "bytes" && !view.share ? 2 : 10;
    const power = base ** Math.floor(Math.log(rough) / Math.log(base));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    const first = Math.floor(low / step);
    return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, i) => (first + i) * step);
  }

  function drawAxes(svg, ticks, x, y) {
    const right = chart.clientWidth - margin.right;
    for (const tick of ticks) {
      svg.append(
        shape("line", { class: "grid", x1: margin.left, x2: right, y1: y(tick), y2: y(tick) }),
        shape("text", { x: margin.left - 10, y: y(tick) + 4, "text-anchor": "end" }, show(tick)),
      );
    }
    const isShort = points.at(-1).time_ns - points[0].time_ns < 3 * 86400e9;
    let free = 0;
    points.forEach((point, i) => {
      if (x(i) < free || x(i) > chart.clientWidth - 40) return;
      const text = isShort ? when(point).slice(5, 16) : point.time.slice(0, 10);
      const place = { x: x(i), y: chart.clientHeight - 12, "text-anchor": "middle" };
      svg.append(shape("text", place, text));
      free = x(i) + 110;
    });
  }

  function drawSeries(svg, x, y) {
    const measured = points.map((point, i) => ({ point, i })).filter(({ point }) => !point.error);
    const trace = (pick) => measured.map(({ point, i }) => `${x(i)},${y(pick(point))}`);
    if (history.kind === "benchmark") {
      const lows = trace((point) => point.min * scale);
      const outline = [...trace((point) => point.max * scale), ...lows.reverse()];
      svg.append(shape("polygon", { class: "range", points: outline.join(" ") }));
    }
    svg.append(shape("polyline", { class: "line", points: trace(valueOf).join(" ") }));
    points.forEach((point, i) => {
      if (point.error)
        svg.append(shape("text", { class: "failure", x: x(i) - 4, y: y(0) - 4 }, "×"));
      else if (points.length <= 200)
        svg.append(shape("circle", { class: "point", cx: x(i), cy: y(valueOf(point)), r: 3.5 }));
    });
  }

  function followPointer(svg, x, y) {
    const marker = shape("circle", { class: "marker", r: 0 });
    svg.append(marker);
    svg.onpointermove = (event) => {
      const at = event.clientX - svg.getBoundingClientRect().left;
      const distance = (j) => Math.abs(x(j) - at);
      const i = points.reduce((best, _, j) => (distance(j) < distance(best) ? j : best), 0);
      const point = points[i];
      for (const [name, value] of [["cx", x(i)], ["cy", y(valueOf(point) ?? 0)], ["r", 6]])
        marker.setAttribute(name, value);
      const heading = point.error ?? show(valueOf(point));
      const lines = [heading, rangeOf(point), when(point), labelsOf(point)];
      page.showTooltip(event, ...lines.filter(Boolean));
    };
    svg.onpointerleave = () => {
      marker.setAttribute("r", 0);
      page.showTooltip();
    };
  }

  function draw() {
    const ticks = chooseTicks();
    margin.left = Math.max(56, 20 + 8 * Math.max(...ticks.map((tick) => show(tick).length)));
    const width = chart.clientWidth - margin.left - margin.right - 24;
    const height = chart.clientHeight - margin.top - margin.bottom;
    const place = (i) => (view.byTime ? points[i].time_ns - points[0].time_ns : i);
    const span = place(points.length - 1);
    const x = (i) => margin.left + 12 + width * (span ? place(i) / span : 0.5);
    const y = (value) => margin.top + (height * (ticks.at(-1) - value)) / (ticks.at(-1) - ticks[0]);
    const svg = shape("svg", { role: "img", "aria-label": "The runs that the table lists" });
    drawAxes(svg, ticks, x, y);
    drawSeries(svg, x, y);
    followPointer(svg, x, y);
    chart.replaceChildren(svg);
  }

  function list() {
    const cell = (tag, content, i) => element(tag, { className: i % 4 ? "" : "text" }, content);
    const row = (tag, contents) => element("tr", {}, ...contents.map((c, i) => cell(tag, c, i)));
    const body = element("tbody");
    let previous = null;
    for (const point of points) {
      const value = valueOf(point);
      const detail = isFunction ? page.format(point.total * scale, dimension) : rangeOf(point);
      const shown = value === null ? "failed" : show(value);
      const contents = [when(point), shown, change(previous, value), detail, labelsOf(point)];
      body.prepend(row("td", contents));
      previous = value ?? previous;
    }
    const what = history.kind === "benchmark" ? "Median" : "Value";
    const detail = { function: "Profile total", benchmark: "Range" }[history.kind] ?? "";
    const head = element("thead", {}, row("th", ["Time (UTC)", what, "Change", detail, "Labels"]));
    runs.replaceChildren(element("table", {}, head, body));
    const values = points.map(valueOf).filter((value) => value !== null);
    if (values.length === 0) return;
    const [first, last] = [values[0], values.at(-1)];
    summary.replaceChildren(`${show(first)} → ${show(last)} `, change(first, last));
  }

  function choices(name, options) {
    const buttons = Object.entries(options).map(([text, value]) => {
      const button = element("button", { ariaPressed: view[name] === value }, text);
      button.onclick = () => {
        view[name] = value;
        page.press(button);
        list();
        draw();
      };
      return button;
    });
    return element("span", { className: "choices" }, ...buttons);
  }

  const toolbar = element("div", { className: "toolbar" });
  if (isFunction) toolbar.append(choices("key", { Flat: "flat", Cumulative: "cum" }));
  if (isFunction) toolbar.append(choices("share", { Value: false, Share: true }));
  toolbar.append(choices("byTime", { "By run": false, "By time": true }), summary);
  section.append(toolbar, chart, runs);
  const noun = (isFunction ? "profile" : "run") + (points.length === 1 ? "" : "s");
  page.setSubtitle(`${history.metric} in ${points.length} ${noun}`);
  list();
  return { draw };
});
