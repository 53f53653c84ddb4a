// The table of functions. Rows join the document as they are scrolled to.
"use strict";

/** @typedef {{key: string, title: string, kind: string, value: Function, cell: Function}} Column */

// The cells that the table and a function's details share.
const cells = {
  /** @param {Measure} measure */
  amount: (measure, value) =>
    page.element("td", { title: measure.formatExactly(value) }, measure.format(value)),

  /** @param {Measure} measure */
  share(measure, value) {
    const cell = page.element("td", { className: "share" }, measure.share(value));
    cell.style.setProperty("--share", measure.share(Math.abs(value)));
    return cell;
  },

  signed: (change, text) =>
    page.element("td", { className: change > 0 ? "more" : change < 0 ? "less" : "" }, text),

  /** @param {Measure} measure */
  change(measure, change) {
    const cell = cells.signed(change, measure.formatChange(change));
    cell.title = measure.formatExactly(change);
    return cell;
  },

  // The name may wrap after each scope, so that none of it is cut off.
  /** @param {Names} names */
  name(names, id) {
    const text = names.isFull ? names.of(id) : names.stems[id];
    const parts = text.length > 2000 ? [text] : text.split(/(?<=::|[./])/);
    const nodes = parts.flatMap((part) => [part, page.element("wbr")]);
    if (!names.isFull) nodes.push(page.element("span", { className: "muted" }, names.hintOf(id)));
    return page.element("td", { className: "name", title: names.functions[id].name }, ...nodes);
  },
};

class TopTable {
  /** @param {Names} names @param {Change} change */
  constructor(names, change) {
    this.names = names;
    this.change = change;
    const objects = new Set(names.functions.slice(FOLDED + 1).map(({ object }) => object));
    this.hasObjects = objects.size > 1;
    this.scroller = page.byId("top");
    this.head = this.scroller.querySelector("thead tr");
    this.body = this.scroller.querySelector("tbody");
    /** @type {Column[]} */
    this.columns = [];
    /** @type {number[]} */
    this.ids = this.shown = [];
    this.chosen = 0;
    this.scroller.onscroll = () => this.fill();
    this.height = innerHeight; // kept, since to ask for it lays out the page
    new ResizeObserver(() => {
      this.height = this.scroller.clientHeight;
      this.fill();
    }).observe(this.scroller);
  }

  // As the table narrows it leaves out the kinds "extra", "widest" and "wide", in that order.
  /** @param {Measure} measure @returns {Column[]} */
  columnsOf(measure) {
    const { names } = this;
    const numbers = ["flat", "cum"].flatMap((key) => {
      const title = key === "flat" ? "Flat" : "Cum";
      const now = (id) => measure.functions[key][id];
      const base = (id) => measure.baseFunctions[key][id];
      const delta = (id) => now(id) - base(id);
      const column = (suffix, heading, kind, value, cell) => ({
        key: key + suffix,
        title: heading,
        kind,
        value,
        cell: (id) => cell(measure, value(id), id),
      });
      const amount = column("", title, measure.base ? "extra" : "wide", now, cells.amount);
      if (!measure.base) return [amount, column("-share", `${title} %`, "", now, cells.share)];
      const kind = key === "flat" ? "" : "wide";
      const ratio = (id) => (delta(id) ? delta(id) / Math.abs(base(id)) : 0);
      const ratioCell = (_, value, id) => cells.signed(value, words.ratio(now(id), base(id)));
      return [
        column("-change", `Δ ${key}`, kind, delta, cells.change),
        column("-ratio", `Δ ${key} %`, kind, ratio, ratioCell),
        column("-base", `Base ${key}`, "extra", base, cells.amount),
        amount,
      ];
    });
    const objectOf = (id) => names.functions[id].object;
    const objectCell = (id) => page.element("td", { title: objectOf(id) }, objectOf(id));
    const texts = [
      { key: "name", title: "Function", kind: "name", value: (id) => names.of(id),
        cell: (id) => cells.name(names, id) },
      { key: "object", title: "Object", kind: measure.base ? "object extra" : "object widest",
        value: objectOf, cell: objectCell },
    ];
    return [...numbers, ...texts.slice(0, this.hasObjects ? 2 : 1)];
  }

  // Numbers sort by magnitude, so that a large fall stands beside a large rise.
  /** @param {Measure} measure */
  sort(measure, order) {
    const { functions, baseFunctions } = measure;
    this.columns = this.columnsOf(measure);
    const sorted = this.columns.find(({ key }) => key === order.replace(/^-/, ""));
    const column = sorted ?? this.columns[0];
    const isReversed = Boolean(sorted) && order.startsWith("-");
    const isText = typeof column.value(0) === "string";
    const isUsed = (sums, id) => sums && (sums.cum[id] !== 0 || sums.flat[id] !== 0);
    const all = [...this.names.functions.keys()];
    const keys = all.map((id) => (isText ? column.value(id) : -Math.abs(column.value(id))));
    const sign = isReversed ? -1 : 1;
    const { cum } = functions;
    this.ids = all.filter((id) => isUsed(functions, id) || isUsed(baseFunctions, id));
    this.ids.sort((a, b) => sign * compare(keys[a], keys[b]) || cum[b] - cum[a] || a - b);
    const focused = [...this.head.children].indexOf(document.activeElement.parentNode);
    this.head.replaceChildren(
      ...this.columns.map((each) => {
        const sort = each === column && !isReversed ? `-${each.key}` : each.key;
        const onclick = () => this.change({ sort }, "detail");
        const button = page.element("button", { onclick }, each.title);
        const cell = page.element("th", { className: each.kind, scope: "col" }, button);
        if (each === column) cell.ariaSort = isText === isReversed ? "descending" : "ascending";
        return cell;
      }),
    );
    this.head.children[focused]?.firstChild.focus();
  }

  /** @param {Search} search */
  filter(search) {
    const hadFocus = this.body.contains(document.activeElement);
    this.shown = search ? this.ids.filter((id) => search.isMatch[id]) : this.ids;
    this.scroller.scrollTop = 0;
    this.body.replaceChildren();
    // A search comes here at each key, so it makes few rows. In a narrow window the table grows
    // with them, up to half the window's height.
    this.addRows(search ? Math.max(this.height, innerHeight / 2) : innerHeight);
    page.byId("top-empty").hidden = this.shown.length > 0;
    const first = this.body.rows[0];
    if (first) first.tabIndex = 0;
    if (hadFocus) first?.focus();
  }

  mark(chosen) {
    this.chosen = chosen;
    this.body.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const row = this.body.rows[this.shown.indexOf(chosen)];
    if (row) row.ariaCurrent = "true";
  }

  fill() {
    const { scrollTop, clientHeight, scrollHeight } = this.scroller;
    if (scrollTop + 2 * clientHeight > scrollHeight) this.addRows();
  }

  // More than fill `height`, so that there is something to scroll.
  addRows(height = innerHeight) {
    const count = this.body.rows.length;
    for (const id of this.shown.slice(count, count + Math.ceil(height / 20))) {
      const row = page.element("tr", { tabIndex: -1 });
      row.onclick = () => this.change({ chosen: id }, "detail");
      row.ondblclick = () => this.change({ merged: id, zoom: [] });
      for (const { kind, cell } of this.columns) {
        row.append(cell(id));
        row.lastChild.classList.add(...kind.split(" ").filter(Boolean));
      }
      this.body.append(row);
    }
    this.mark(this.chosen);
  }

  // For a key pressed on a row. False when it means nothing there.
  key({ key, target }) {
    if (target.parentNode !== this.body) return false;
    const next = { ArrowUp: target.previousSibling, ArrowDown: target.nextSibling }[key];
    const row = key === "Enter" ? target : next;
    row?.focus();
    row?.click();
    return key === "Enter" || key.startsWith("Arrow");
  }
}
