// The top table. Rows join the document as they are scrolled to.
"use strict";

const ROWS_AT_ONCE = 100;

class TopTable {
  // `listeners` has choose(id) and merge(id).
  constructor(tree, listeners) {
    this.tree = tree;
    this.listeners = listeners;
    this.position = 0;
    this.isAscending = false;
    this.hasObjects = new Set(tree.functions.slice(1).map(({ object }) => object)).size > 1;
    this.scroller = document.getElementById("top");
    this.head = this.scroller.querySelector("thead tr");
    this.body = this.scroller.querySelector("tbody");
    this.isMatch = null;
    this.scroller.onscroll = () => {
      const { scrollTop, clientHeight, scrollHeight } = this.scroller;
      if (scrollTop + 2 * clientHeight > scrollHeight) this.addRows();
    };
  }

  show(measure) {
    const { tree } = this;
    const now = tree.sumByFunction(measure.value);
    const base = measure.base && tree.sumByFunction(measure.base);
    const amount = (title, values) => ({ title, values, text: (v) => measure.format(v) });
    const share = (title, values) => ({
      title,
      values,
      kind: "share",
      text: (value) => page.percent(value, measure.total),
    });
    const change = (title, key) => ({
      title,
      values: now[key].map((value, id) => value - base[key][id]),
      kind: "change",
      text: (value) => measure.formatChange(value),
    });
    const words = (title, key) => ({
      title,
      values: tree.functions.map((entry) => entry[key]),
      kind: `text ${key}`,
      isText: true,
      text: (value) => value,
    });
    const numbers = base
      ? [change("Flat change", "flat"), amount("Base flat", base.flat), amount("Flat", now.flat),
         change("Cum change", "cum"), amount("Base cum", base.cum), amount("Cum", now.cum)]
      : [amount("Flat", now.flat), share("Flat %", now.flat),
         amount("Cum", now.cum), share("Cum %", now.cum)];
    this.columns = [...numbers, words("Function", "name")];
    if (this.hasObjects) this.columns.push(words("Object", "object"));
    this.total = measure.total;
    this.cum = now.cum;
    this.ids = [...tree.functions.keys()].filter((id) => numbers.some((c) => c.values[id] !== 0));
    this.head.replaceChildren(...this.columns.map((column, at) => this.headerCell(column, at)));
    this.head.append(page.element("th", { className: "action", ariaLabel: "Actions" }));
    this.sort(this.position, this.isAscending);
  }

  headerCell({ title, kind = "", isText = false }, position) {
    const onclick = () =>
      this.sort(position, position === this.position ? !this.isAscending : isText);
    return page.element("th", { className: kind }, page.element("button", { onclick }, title));
  }

  // Numbers sort by magnitude, so that a large fall stands beside a large rise.
  sort(position, isAscending) {
    this.position = position;
    this.isAscending = isAscending;
    const { values, isText } = this.columns[position];
    const keys = isText ? values : values.map(Math.abs);
    const sign = isAscending ? 1 : -1;
    this.ids.sort((a, b) => sign * compare(keys[a], keys[b]) || this.cum[b] - this.cum[a] || a - b);
    for (const cell of this.head.children) cell.removeAttribute("aria-sort");
    const direction = isAscending ? "ascending" : "descending";
    this.head.children[position].setAttribute("aria-sort", direction);
    this.filter(this.isMatch);
  }

  filter(isMatch) {
    const hadFocus = this.body.contains(document.activeElement);
    this.isMatch = isMatch;
    this.shown = isMatch ? this.ids.filter((id) => isMatch[id]) : this.ids;
    this.body.replaceChildren();
    this.scroller.scrollTop = 0;
    this.addRows();
    const first = this.body.rows[0];
    if (first) first.tabIndex = 0;
    if (hadFocus) first?.focus();
  }

  addRows() {
    const count = this.body.children.length;
    for (const id of this.shown.slice(count, count + ROWS_AT_ONCE)) {
      const { name } = this.tree.functions[id];
      const cells = this.columns.map((column) => this.cell(column, column.values[id]));
      const merge = page.element("button", { tabIndex: -1, title: "Merge its calls (m)" }, "Merge");
      const onclick = ({ target }) => this.listeners[target === merge ? "merge" : "choose"](id);
      cells.push(page.element("td", { className: "action" }, merge));
      this.body.append(page.element("tr", { tabIndex: -1, title: name, onclick }, ...cells));
    }
  }

  cell({ kind = "", text }, value) {
    const cell = page.element("td", { className: kind }, text(value));
    if (kind === "share") {
      cell.style.setProperty("--share", page.percent(Math.abs(value), this.total));
    }
    if (kind === "change" && value !== 0) cell.classList.add(value > 0 ? "more" : "less");
    return cell;
  }

  // For a key pressed on a row. False when it means nothing there.
  key({ key, target }) {
    if (target.parentNode !== this.body) return false;
    if (key === "Enter") target.click();
    if (key === "m") target.querySelector("button").click();
    if (key === "ArrowUp") target.previousSibling?.focus();
    if (key === "ArrowDown") target.nextSibling?.focus();
    return key === "Enter" || key === "m" || key.startsWith("Arrow");
  }
}
