// The dialog that selects samples by thread or by any other label.
"use strict";

class LabelDialog {
  static VALUES_MAX = 30;

  /** @param {Labels} labels @param {Change} change */
  constructor(labels, change) {
    this.labels = labels;
    this.change = change;
    this.dialog = page.byId("labels");
    this.input = page.byId("labels-search");
    this.input.oninput = () => this.list();
    /** @type {Measure} */
    this.measure = null;
    /** @type {number[]} */
    this.where = [];
    /** @type {Map<number, Set<string>>} */
    this.threadNames = new Map(); // by the label of a thread's id
    labels.sets.forEach((_, set) => {
      const [id, name] = [labels.find(set, "tid"), labels.valueOf(set, "thread")];
      if (name) this.threadNames.set(id, (this.threadNames.get(id) ?? new Set()).add(name));
    });
    page.byId("filter").hidden = labels.pairs.length === 1;
    page.byId("filter").onclick = () => this.open();
  }

  // A label as people know it.
  nameOf(id) {
    const { value } = this.labels.pairs[id];
    const names = this.threadNames.get(id);
    return names ? `${value} (${[...names].join(", ")})` : value;
  }

  /** @param {Measure} measure */
  show(measure, where) {
    this.measure = measure;
    this.where = where;
    if (this.dialog.open) this.list();
  }

  open() {
    if (this.labels.pairs.length === 1) return;
    this.list();
    this.dialog.showModal();
  }

  // Each value's sum is what checking it alone would select, given the other keys' choices.
  listKey(key, ids, sumsBySet) {
    const { labels, measure, where } = this;
    const isAdmitted = labels.admitted(where.filter((id) => labels.pairs[id].key !== key));
    const sums = new Float64Array(labels.pairs.length);
    let total = 0;
    labels.sets.forEach((set, position) => {
      if (!isAdmitted[position]) return;
      total += sumsBySet[position];
      for (const id of new Set(set)) sums[id] += sumsBySet[position];
    });
    const text = this.input.value.toLowerCase();
    const found = ids.filter((id) => `${key}=${this.nameOf(id)}`.toLowerCase().includes(text));
    found.sort((a, b) => sums[b] - sums[a]);
    const shown = found.filter((id, rank) => rank < LabelDialog.VALUES_MAX || where.includes(id));
    const rows = shown.map((id) => {
      const checked = where.includes(id);
      const onchange = () => this.change({ where: toggled(where, id) });
      const row = page.element(
        "label",
        { className: "share" },
        page.element("input", { type: "checkbox", id: `label-${id}`, checked, onchange }),
        page.element("span", {}, this.nameOf(id)),
        measure.format(sums[id]),
      );
      row.style.setProperty("--share", page.percent(sums[id], total));
      return row;
    });
    const rest = `And ${page.format(found.length - shown.length)} more; type to find one.`;
    if (shown.length < found.length) rows.push(page.element("p", { className: "muted" }, rest));
    const legend = page.element("legend", {}, key);
    return page.element("fieldset", { hidden: rows.length === 0 }, legend, ...rows);
  }

  list() {
    const { labels, measure } = this;
    const focused = document.activeElement.id;
    const sumsBySet = measure.samples.sumBySet(labels.sets.length, measure.stretch);
    const keys = [...labels.byKey([...labels.pairs.keys()].slice(1))];
    const rank = ([key, ids]) => (ids.length === 1 ? 2 : Number(key !== "thread"));
    keys.sort((a, b) => rank(a) - rank(b) || compare(a[0], b[0]));
    const lists = keys.map(([key, ids]) => this.listKey(key, ids, sumsBySet));
    page.byId("labels-lists").replaceChildren(...lists);
    page.byId(focused)?.focus();
  }
}
