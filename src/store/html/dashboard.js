// A store's latest changes, then every benchmark with its trend, and the chart of the one chosen.
"use strict";

page.panel("dashboard", ({ runs, trends, failures, changes, commitUrl }, section) => {
  const { element } = page;
  const { count } = storedRuns;
  const SPARK = { width: 100, height: 24 };
  const chart = new RunChart(commitUrl);
  const search = element("input", { type: "search", placeholder: "Search (/)" });
  const metric = element("select", { ariaLabel: "Metric" });
  const lists = element("div", { className: "lists" });
  const heading = element("h2");
  const steps = element("div", { className: "steps" });
  const detail = element("div", { className: "detail" }, heading, chart.root, steps);
  const body = element("div", { className: "body" }, lists);
  const narrow = matchMedia("(max-width: 999px)");
  const limits = { changes: 8, trends: 300 };
  let chosenRow = null;

  const benchmarkOf = (series) => [series.package, series.name].filter(Boolean).join(" ");
  const keyOf = (trend) => [benchmarkOf(trend), trend.metric].filter(Boolean).join(": ");
  const link = (run) => storedRuns.link(runs[run], commitUrl);
  const span = (className, ...children) => element("span", { className }, ...children);

  // Each measurement gets its benchmark's failures. One that only ever failed is listed too.
  function prepare() {
    const failed = new Map(failures.map((series) => [benchmarkOf(series), series.runs]));
    const measured = new Set(trends.map(benchmarkOf));
    for (const series of failures.filter((series) => !measured.has(benchmarkOf(series))))
      trends.push({ ...series, gaps: [], values: [], dimension: "count", scale: 1 });
    for (const trend of trends) {
      trend.failures = failed.get(benchmarkOf(trend)) ?? [];
      trend.format = storedRuns.formatter(trend);
      trend.words = keyOf(trend).toLowerCase();
      trend.changes = [];
    }
    for (const change of changes) {
      change.trend = trends[change.trend];
      change.trend.changes.push(change);
      const names = change.functions.map(({ name }) => name);
      const words = [change.trend.words, storedRuns.labelsOf(runs[change.after]), ...names];
      change.words = words.join(" ").toLowerCase();
    }
    const { compare } = new Intl.Collator("en", { numeric: true });
    trends.sort((a, b) => compare(benchmarkOf(a), benchmarkOf(b)));
  }

  function pointsOf(trend) {
    const { grain, values, downs, ups, counts } = trend;
    const stepAt = new Map(trend.changes.map((change) => [change.after, change.step]));
    let position = 0;
    const measured = trend.gaps.map((gap, i) => ({
      position: (position += gap),
      run: runs[position],
      value: values[i] * grain,
      low: (values[i] - downs[i]) * grain,
      high: (values[i] + ups[i]) * grain,
      count: counts[i],
      step: stepAt.get(position),
    }));
    const failed = trend.failures.map((at) => ({ position: at, run: runs[at], value: null }));
    return measured.concat(failed).sort((a, b) => a.position - b.position);
  }

  // Medians of a few runs, on a scale of a fifth of the level at least, so that neither noise nor
  // a stray looks like a cliff.
  function sparkline({ gaps, values }) {
    const buckets = new Map();
    let run = 0;
    gaps.forEach((gap, i) => {
      const x = 3 * Math.round((SPARK.width * (run += gap)) / Math.max(runs.length - 1, 1) / 3);
      if (!buckets.has(x)) buckets.set(x, []);
      buckets.get(x).push(values[i]);
    });
    const medians = [...buckets.values()].map((all) => all.sort((a, b) => a - b)[all.length >> 1]);
    const [low, high] = [Math.min(...medians), Math.max(...medians)];
    const range = Math.max(high - low, Math.abs(high) / 5) || 1;
    const points = [...buckets.keys()].map((x, i) =>
      `${x},${(SPARK.height * (0.5 - (medians[i] - (low + high) / 2) / range)).toFixed(1)}`);
    const viewBox = `-2 -2 ${SPARK.width + 4} ${SPARK.height + 4}`;
    return svgShape("svg", { class: "spark", viewBox, "aria-hidden": true },
      svgShape("polyline", { points: [...points.slice(0, 1), ...points].join(" ") }));
  }

  const percentOf = ({ trend, step }) => storedRuns.change(step.before, step.after, trend.better);
  const levelsOf = (step, format) => `${format(step.before)} → ${format(step.after)}`;
  const nameOf = (trend) => [benchmarkOf(trend), " ", span("muted", trend.metric)];

  function functionTable(change) {
    const format = storedRuns.formatter(change);
    const verb = change.verdict === "regressed" ? "grew" : "shrank";
    const cell = (tag, text, i) => element(tag, { className: i ? "" : "text", title: text }, text);
    const row = (tag, texts) => element("tr", {}, ...texts.map((text, i) => cell(tag, text, i)));
    const rows = change.functions.map((moved) => {
      const place = moved.file ? `  ${moved.file}:${moved.line}` : "";
      return row("td", [moved.name + place, format(moved.base), format(moved.new)]);
    });
    const head = row("th", [`What ${verb} (${change.sample_type})`, "Before", "After"]);
    return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
  }

  function stepCard(change) {
    const words = element("div", { className: "words" },
      element("b", {}, percentOf(change)),
      span("", levelsOf(change.step, change.trend.format)),
      span("", "at ", link(change.after)),
      span("muted", "since ", link(change.before)),
      span("muted", runs[change.after].time.slice(0, 10)));
    const card = element("div", { className: "card" }, words);
    if (change.functions.length > 0) card.append(functionTable(change));
    if (change.unexplained)
      card.append(element("div", { className: "words muted" },
        "For the functions of so early a change, run profctl db changes with --until."));
    return card;
  }

  // Beside the lists, or under the chosen row where there is no room.
  function placeDetail() {
    if (!narrow.matches) body.append(detail);
    else if (chosenRow?.isConnected) chosenRow.after(detail);
    else lists.prepend(detail);
  }

  function choose(row, trend, change) {
    chosenRow?.removeAttribute("aria-current");
    row?.setAttribute("aria-current", "true");
    chosenRow = row;
    detail.hidden = false;
    heading.replaceChildren(...nameOf(trend));
    const others = trend.changes.filter((other) => other !== change);
    steps.replaceChildren(...(change ? [change, ...others] : others).map(stepCard));
    placeDetail();
    const points = pointsOf(trend);
    const at = change ? points.findIndex((point) => point.step === change.step) : points.length - 1;
    const { better, format } = trend;
    chart.show({ points, better, format, isBinary: trend.dimension === "bytes" }, at);
  }

  function makeRow(trend, change, ...cells) {
    const name = element("span", { className: "name", title: keyOf(trend) }, ...nameOf(trend));
    const row = element("div", { className: "row", tabIndex: 0 }, name, ...cells);
    row.onclick = (event) => {
      if (event.target.closest("a")) return;
      if (narrow.matches && row === chosenRow && !detail.hidden) {
        detail.hidden = true;
        return;
      }
      choose(row, trend, change);
      row.scrollIntoView({ block: "nearest" });
      window.history.replaceState(null, "", `#${new URLSearchParams({ show: keyOf(trend) })}`);
    };
    row.onkeydown = (event) => event.key === "Enter" && row.onclick(event);
    return row;
  }

  const changeRow = (change) => makeRow(change.trend, change,
    span("middle", link(change.after)),
    span("value", levelsOf(change.step, change.trend.format)),
    span("percent", percentOf(change)));

  function trendRow(trend) {
    const hasFailed = trend.failures.length > 0 && pointsOf(trend).at(-1).value === null;
    const { format, values, grain } = trend;
    const latest = hasFailed ? span("more", "failed") : format(values.at(-1) * grain);
    return makeRow(trend, null, span("middle", sparkline(trend)), span("value", latest),
      span("percent", trend.changes.length > 0 ? percentOf(trend.changes[0]) : ""));
  }

  function makeList(name, title, items, toRow, none) {
    const card = element("div", { className: `card ${name}` });
    const more = element("button", { className: "more-rows" });
    let shown = 0;
    const grow = () => {
      const end = Math.min(items.length, shown + (shown ? limits.trends : limits[name]));
      card.append(...items.slice(shown, end).map(toRow));
      more.hidden = (shown = end) === items.length;
      more.textContent = `Show more (${(items.length - shown).toLocaleString("en-US")} left)`;
    };
    more.onclick = grow;
    grow();
    if (items.length === 0) card.append(element("div", { className: "words muted" }, none));
    return [element("h2", {}, title, " ", span("muted", `${items.length}`)), card, more];
  }

  function list() {
    const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (words, trend) =>
      (!metric.value || trend.metric === metric.value) && terms.every((t) => words.includes(t));
    const isNarrowed = terms.length > 0 || metric.value;
    const found = changes.filter((change) => matches(change.words, change.trend));
    const kept = trends.filter((trend) => matches(trend.words, trend));
    lists.replaceChildren(
      ...makeList("changes", "Latest changes", found, changeRow,
        isNarrowed ? "No change matches." : "Nothing has moved to a new level and stayed there."),
      ...makeList("trends", "Benchmarks", kept, trendRow,
        isNarrowed ? "No benchmark matches." : "No selected run has a benchmark."));
    const first = found[0]?.trend ?? kept[0];
    detail.hidden = true;
    if (first && !narrow.matches) choose(lists.querySelector(".row"), first, found[0]);
  }

  function followAddress() {
    const wanted = new URLSearchParams(location.hash.slice(1)).get("show");
    const trend = trends.find((trend) => keyOf(trend) === wanted);
    if (trend) choose(null, trend, null);
  }

  prepare();
  const metrics = [...new Set(trends.map((trend) => trend.metric))].filter(Boolean);
  metric.append(new Option("All metrics", ""), ...metrics.map((name) => new Option(name, name)));
  metric.hidden = metrics.length < 2;
  search.ariaLabel = "Search";
  search.oninput = metric.onchange = list;
  narrow.addEventListener("change", () => {
    placeDetail();
    chart.draw();
  });
  addEventListener("hashchange", followAddress);
  section.append(element("div", { className: "toolbar" }, search, metric), body);
  const until = runs.length > 0 ? `, to ${storedRuns.when(runs.at(-1)).slice(0, 16)} UTC` : "";
  page.setSubtitle(`${count(runs.length, "run")}${until}`);
  list();
  followAddress();
  return {
    draw: () => chart.draw(),
    key(event) {
      if (event.key === "/") search.focus();
      return event.key === "/";
    },
  };
});
