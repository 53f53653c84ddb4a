// Keeps the view in the page's address, by name, so that Back undoes a step and the view outlives
// a reload, a link and a new recording.
"use strict";

class Address {
  static LENGTH_MAX = 30000;
  static RETRY_MS = 2000;

  /** @param {PageData} data @param {Names} names @param {Labels} labels @param {string[]} tabs */
  constructor(data, names, labels, tabs) {
    this.data = data;
    this.names = names;
    this.tabs = tabs;
    this.conditions = labels.pairs.map(({ key, value }) => `${key}=${value}`);
    this.retry = 0;
  }

  // What the address names and the page lacks is left at its default.
  /** @returns {View} */
  read() {
    const { data, names, tabs } = this;
    clearTimeout(this.retry);
    const query = new URLSearchParams(history.state ?? location.hash.slice(1));
    const type = data.types.findIndex(({ name }) => name === query.get("type"));
    const where = query.getAll("where").map((text) => this.conditions.indexOf(text));
    const find = (key) => (key ? names.find(key) : 0);
    /** @returns {Stretch | null} */
    const stretch = (key, step) => {
      const [, from, to] = (/^(\d{1,19})-(\d{1,19})$/.exec(query.get(key)) ?? []).map(Number);
      if (!data.timeline || !(from < to)) return null;
      return [Math.floor(from / step) * step, Math.ceil(to / step) * step];
    };
    return {
      tab: tabs.includes(query.get("tab")) ? query.get("tab") : tabs[0],
      type: type < 0 ? data.shownType : type,
      inverted: query.has("inverted"),
      base: query.has("base") && "base" in data.types[0],
      full: query.has("full"),
      merged: find(query.get("merged")),
      chosen: find(query.get("function")),
      zoom: query.getAll("zoom").map(find),
      search: query.get("search") ?? "",
      sort: query.get("sort") ?? "",
      where: where.filter((id) => id > 0),
      stretch: stretch("time", data.tick || 1), // another page may have had finer ticks
      sight: stretch("sight", 1),
    };
  }

  /** @param {View} view */
  write(view, isStep) {
    const { data, names } = this;
    const entries = [
      ["tab", view.tab === this.tabs[0] ? "" : view.tab],
      ["type", view.type === data.shownType ? "" : data.types[view.type].name],
      ...["inverted", "base", "full"].map((key) => [key, view[key] ? "1" : ""]),
      ["time", view.stretch?.join("-")],
      ["sight", view.sight?.join("-")],
      ...view.where.map((id) => ["where", this.conditions[id]]),
      ["search", view.search],
      ["sort", view.sort],
      ["merged", view.merged ? names.keyOf(view.merged) : ""],
      ["function", view.chosen ? names.keyOf(view.chosen) : ""],
      ...view.zoom.map((id) => ["zoom", names.keyOf(id)]),
    ];
    // An address that is cut short loses the end of a deep zoom; the history keeps it all.
    const query = String(new URLSearchParams(entries.filter(([, value]) => value)));
    const hash = `#${query.slice(0, Address.LENGTH_MAX)}`;
    // Browsers refuse a page that changes its address too often, some of them in silence.
    const save = () => {
      if (query === (history.state ?? location.hash.slice(1))) return;
      clearTimeout(this.retry);
      this.retry = setTimeout(save, Address.RETRY_MS);
      try {
        history[isStep ? "pushState" : "replaceState"](query, "", hash);
      } catch (error) {
        if (error.name !== "SecurityError") throw error;
      }
    };
    clearTimeout(this.retry);
    save();
  }
}
