// One function in full: its name, its callers and callees, and the cost of each of its lines.
"use strict";

class Details {
  static NAME_LENGTH_MAX = 120;
  static FIRST_ROWS = 5;
  static MORE_ROWS = 100;

  /** @param {CallTree} tree @param {Names} names @param {Change} change */
  constructor(tree, names, change) {
    this.tree = tree;
    this.names = names;
    this.change = change;
    this.id = 0;
    /** @type {Map<string, SourceData[]>} */
    this.sources = new Map();
    for (const source of tree.data.sources ?? []) addToGroup(this.sources, source.file, source);
    const merge = (inverted) => () => {
      change({ merged: this.id, inverted, zoom: [], tab: "flame" });
      page.byId("graph").focus();
    };
    page.byId("merge-callers").onclick = merge(true);
    page.byId("merge-callees").onclick = merge(false);
    page.byId("copy").onclick = () => navigator.clipboard?.writeText(names.functions[this.id].name);
  }

  /** @param {Measure} measure */
  show(measure, id) {
    const card = page.byId("details");
    card.hidden = id === 0;
    if (id !== this.id) card.scrollTop = 0;
    this.id = id;
    if (id === 0) return;
    const hadFocus = page.byId("details-lists").contains(document.activeElement);
    const { name, object, file } = this.names.functions[id];
    const sides = [measure.value, measure.base].filter(Boolean);
    const { callers, callees, lines } = this.tree.describe(id, sides);
    const isLong = name.length > Details.NAME_LENGTH_MAX && name !== this.names.of(id);
    page.byId("details-name").textContent = isLong ? this.names.of(id) : name;
    page.byId("details-full").textContent = name;
    page.byId("details-more").hidden = !isLong;
    page.byId("details-place").textContent = [object, file].filter(Boolean).join(" · ");
    page.byId("details-facts").textContent = words.ofFunction(measure, id);
    this.showCalls(measure, "callers", callers, "No caller was recorded.");
    this.showCalls(measure, "callees", callees, "No sample is in a callee.");
    this.showLines(measure, lines);
    if (hadFocus) card.focus({ preventScroll: true });
  }

  // An amount, and beside it a share or, in a comparison, the change.
  static costs(measure, [value, base]) {
    const second = measure.base ? cells.change(measure, value - base) : cells.share(measure, value);
    return [cells.amount(measure, value), second];
  }

  showCalls(measure, kind, calls, emptyText, limit = Details.FIRST_ROWS) {
    const weight = ({ cum }) => Math.abs(cum[0] - (cum[1] ?? 0));
    calls.sort((a, b) => weight(b) - weight(a) || Math.abs(b.cum[0]) - Math.abs(a.cum[0]));
    const count = calls.length > limit + 1 ? limit : limit + 1; // never "1 more"
    const rows = calls.slice(0, count).map(({ key, cum }) => {
      const name = cells.name(this.names, key);
      const onclick = () => this.change({ chosen: key });
      name.append(page.element("button", { className: "link", onclick }, ...name.childNodes));
      return page.element("tr", {}, ...Details.costs(measure, cum), name);
    });
    const rest = calls.length - rows.length;
    page.byId(kind).replaceChildren(...rows);
    const onclick = () => {
      this.showCalls(measure, kind, calls, emptyText, limit + Details.MORE_ROWS);
      page.byId(kind).rows[limit].querySelector("button").focus();
    };
    const text = `${page.format(rest)} more`;
    const more = page.element("button", { className: "link", onclick }, text);
    page.byId(`${kind}-note`).replaceChildren(rest > 0 ? more : rows.length > 0 ? "" : emptyText);
  }

  // The text around `line`: the function's own, else the shortest excerpt that holds the line.
  excerpt(file, line) {
    const holding = (this.sources.get(file) ?? []).filter(({ lines }) =>
      lines.some(([number]) => number === line),
    );
    const own = holding.find(({ name }) => name === this.names.functions[this.id].name);
    return (own ?? holding.sort((a, b) => a.lines.length - b.lines.length)[0])?.lines ?? [];
  }

  rowsOfFile(measure, file, costs) {
    const texts = new Map();
    for (const { line } of costs) {
      if (!texts.has(line)) for (const pair of this.excerpt(file, line)) texts.set(...pair);
    }
    const byLine = new Map(costs.map((cost) => [cost.line, cost]));
    const numbers = [...new Set([...texts.keys(), ...byLine.keys()])].sort((a, b) => a - b);
    const hottest = costs.reduce((most, { cum }) => Math.max(most, Math.abs(cum[0])), 0);
    const heading = page.element("td", { colSpan: 4, className: "file" }, file || "Unknown lines");
    const rows = numbers.map((number, position) => {
      const cost = byLine.get(number);
      const cell = (key) => {
        const [value, base] = cost?.[key] ?? [];
        if (!value && !base) return page.element("td");
        return measure.base ? cells.change(measure, value - base) : cells.amount(measure, value);
      };
      const row = page.element(
        "tr",
        { className: position > 0 && numbers[position - 1] !== number - 1 ? "gap" : "" },
        cell("flat"),
        cell("cum"),
        page.element("td", { className: "muted" }, number ? String(number) : "?"),
        page.element("td", { className: "code" }, texts.get(number) ?? ""),
      );
      if (cost) row.style.setProperty("--share", page.percent(Math.abs(cost.cum[0]), hottest));
      return row;
    });
    return { rows: [page.element("tr", {}, heading), ...rows], hasText: texts.size > 0 };
  }

  showLines(measure, lines) {
    const byFile = new Map();
    const isKnown = lines.some(({ line }) => line > 0);
    for (const cost of isKnown ? lines : []) addToGroup(byFile, cost.file, cost);
    const files = [...byFile].map(([file, costs]) => this.rowsOfFile(measure, file, costs));
    const body = page.byId("lines");
    body.replaceChildren();
    for (const row of files.flatMap(({ rows }) => rows)) body.append(row);
    page.byId("lines-table").hidden = !isKnown;
    let note = "";
    if (this.id === FOLDED) note = "Folded calls have no lines.";
    else if (lines.length === 0) note = "No sample is in this function.";
    else if (!isKnown) note = "The profile has no line numbers for it.";
    else if (!this.tree.data.sources) note = "For the text, write the page with --embed-source.";
    else if (!files.some(({ hasText }) => hasText)) {
      note = "Its source was not found; --source-dir DIR can find it.";
    }
    page.byId("lines-note").textContent = note;
  }
}
