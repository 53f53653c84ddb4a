// A benchmark or a function over time: a chart, and under it the runs, the latest first.
"use strict";

page.panel("history", (data, section) => {
  const { element } = page;
  const { history, commitUrl } = data;
  const { change } = storedRuns;
  const LISTED_RUNS = 500;
  const isFunction = history.kind === "function";
  const ownKey = isFunction ? (data.cumulative ? "cum" : "flat") : "value";
  const view = { key: ownKey, share: false, listed: LISTED_RUNS };
  const quantity = storedRuns.formatter(data);
  const format = (value) => (view.share ? `${value.toFixed(2)}%` : quantity(value));
  const chart = new RunChart(commitUrl);
  const runs = element("div", { className: "card runs" });
  const summary = element("span", { className: "summary" });

  // The steps were found in the value that was asked for, and say nothing of the others.
  const makePoints = () => history.points.map((run, position) => ({
    run,
    position,
    value: run.error ? null : run[view.key] * (view.share ? 100 / (run.total || 1) : 1),
    low: run.min,
    high: run.max,
    error: run.error,
    step: view.key === ownKey && !view.share ? run.step : null,
  }));

  function list(points) {
    const cell = (tag, contents, i) =>
      element(tag, { className: i % 4 ? "" : "text" }, ...[contents].flat());
    const row = (tag, contents) => element("tr", {}, ...contents.map((c, i) => cell(tag, c, i)));
    const body = element("tbody");
    let previous = null;
    for (const { run, position, value, low, high, step } of points) {
      const range = low < high ? `${format(low)} to ${format(high)}` : "";
      const commit = commitUrl && run.labels.commit ? storedRuns.link(run, commitUrl) : "";
      if (position >= points.length - view.listed)
        body.prepend(row("td", [
          storedRuns.when(run),
          value === null ? "failed" : format(value),
          [step ? "step " : "", change(previous, value, history.better)],
          isFunction ? quantity(run.total) : range,
          [commit, storedRuns.labelsOf(run)],
        ]));
      previous = value ?? previous;
    }
    const what = history.kind === "benchmark" ? "Median" : "Value";
    const detail = { function: "Profile total", benchmark: "Range" }[history.kind] ?? "";
    const head = element("thead", {}, row("th", ["Time (UTC)", what, "Change", detail, "Labels"]));
    const more = element("button", { hidden: points.length <= view.listed }, "List earlier runs");
    more.onclick = () => {
      view.listed *= 4;
      list(points);
    };
    runs.replaceChildren(element("table", {}, head, body), more);
  }

  function update(changes) {
    Object.assign(view, changes);
    const points = makePoints();
    list(points);
    const isBinary = data.dimension === "bytes" && !view.share;
    chart.show({ points, better: history.better, format, isBinary });
    const values = points.map((point) => point.value).filter((value) => value !== null);
    if (values.length === 0) return;
    const [first, last] = [values[0], values.at(-1)];
    const whole = change(first, last, history.better);
    summary.replaceChildren(`${format(first)} → ${format(last)} `, whole);
  }

  if (isFunction)
    chart.toolbar.prepend(
      storedRuns.choices({ Flat: "flat", Cumulative: "cum" }, ownKey, (key) => update({ key })),
      storedRuns.choices({ Value: false, Share: true }, false, (share) => update({ share })),
    );
  chart.toolbar.append(summary);
  section.append(chart.root, runs);
  const counted = storedRuns.count(history.points.length, isFunction ? "profile" : "run");
  page.setSubtitle(`${history.metric} in ${counted}`);
  update({});
  return { draw: () => chart.draw() };
});
