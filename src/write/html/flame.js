// The flame graph's panel: joins the controls, the graph and the table.
"use strict";

const SAVED_FRAMES_MAX = 200;
const SAVE_DELAY_MS = 300;

class FlamePanel {
  constructor(data, section) {
    this.data = data;
    this.ui = Object.fromEntries([...section.querySelectorAll("[id]")].map((e) => [e.id, e]));
    this.tree = new CallTree(data);
    this.isComparison = "base" in data.types[0];
    this.isInverted = this.showsBase = false;
    this.merged = 0; // the function whose calls are merged, or 0 for the whole profile
    this.saving = 0;
    this.graph = new FlameGraph(this.tree, {
      hover: (event, frame) => page.showTooltip(event, ...(frame ? this.tooltipOf(frame) : [])),
      select: (frame) => this.announce(frame),
      zoom: (frame) => {
        this.ui.reset.disabled = !frame.parent;
        this.save();
      },
    });
    this.table = new TopTable(this.tree, {
      choose: (id) => this.toggleSearchFor(this.tree.functions[id].name),
      merge: (id) => this.merge(id),
    });
    this.connectControls();
    this.restore();
    addEventListener("hashchange", () => this.restore());
  }

  // The view is kept in the address, by name, so that it outlives a reload and a new recording.
  save() {
    const { graph, ui } = this;
    const type = ui.type.selectedIndex;
    const state = [
      ["type", type !== this.data.shownType && this.data.types[type].name],
      ["inverted", this.isInverted && "1"],
      ["base", this.showsBase && "1"],
      ["merged", this.merged && this.tree.functions[this.merged].name],
      ["search", ui.search.value],
      ...graph.path.slice(0, SAVED_FRAMES_MAX).map((name) => ["zoom", name]),
    ];
    const hash = `#${new URLSearchParams(state.filter(([, value]) => value))}`;
    // Browsers refuse a page that rewrites its address too often.
    clearTimeout(this.saving);
    if (hash === (location.hash || "#")) return;
    this.saving = setTimeout(() => history.replaceState(null, "", hash), SAVE_DELAY_MS);
  }

  restore() {
    const state = new URLSearchParams(location.hash.slice(1));
    const find = (list, key) => list.findIndex(({ name }) => name === state.get(key));
    const type = find(this.data.types, "type");
    this.isInverted = state.has("inverted");
    this.showsBase = state.has("base") && this.isComparison;
    this.merged = Math.max(find(this.tree.functions, "merged"), 0);
    this.showType(type < 0 ? this.data.shownType : type, state.getAll("zoom"));
    this.search(state.get("search") ?? "");
  }

  connectControls() {
    const { ui, graph } = this;
    ui.type.append(...this.data.types.map((type) => page.element("option", {}, type.name)));
    ui.type.onchange = () => this.showType(ui.type.selectedIndex);
    ui["top-down"].onclick = () => this.invert(false);
    ui.inverted.onclick = () => this.invert(true);
    ui["side-new"].onclick = () => this.showSide(false);
    ui["side-base"].onclick = () => this.showSide(true);
    ui.sides.hidden = ui.legend.hidden = !this.isComparison;
    ui.reset.onclick = () => graph.zoom(graph.root);
    ui.merge.onclick = () => this.merge(graph.selected.id);
    ui.merged.onclick = () => this.merge(0);
    ui.copy.onclick = () => navigator.clipboard?.writeText(graph.nameOf(graph.selected));
    ui.help.onclick = () => ui.keys.showModal();
    ui.search.oninput = () => this.search(ui.search.value);
    ui.search.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== "Escape") return;
      event.preventDefault();
      event.stopPropagation();
      ui.graph.focus();
      if (event.key === "Enter") graph.selectMatch(1);
      else this.search("");
    };
  }

  showType(position, path = this.graph.path) {
    const { data } = this;
    const measure = (this.measure = new Measure(this.tree, data.types[position], this.showsBase));
    this.ui.type.selectedIndex = position;
    const facts = [`${measure.format(measure.value.cum[0])} ${measure.type.name}`];
    if (this.isComparison) facts.push(this.changeOf(measure.value.cum[0], measure.base.cum[0]));
    if (data.duration > 0) facts.push(`recorded for ${page.format(data.duration, "time")}`);
    if (data.time) facts.push(data.time.replace("T", " ").replace("Z", " UTC"));
    page.setSubtitle(facts.join(" · "));
    this.showGraph(path);
    this.table.show(measure);
    this.countMatches();
  }

  showGraph(path) {
    const { tree, measure, merged, ui } = this;
    page.press(this.isInverted ? ui.inverted : ui["top-down"]);
    page.press(this.showsBase ? ui["side-base"] : ui["side-new"]);
    ui.merged.hidden = merged === 0;
    ui.merged.firstChild.textContent = this.isInverted ? "Callers of" : "Calls from";
    ui.merged.querySelector("b").textContent = tree.functions[merged].name;
    const root = (this.isInverted ? CallerFrame : CalleeFrame).root(tree, measure, merged);
    this.graph.show(root, this.isComparison, path);
  }

  // Asking again for the function that is merged brings the whole profile back.
  merge(id) {
    this.merged = id === this.merged ? 0 : id;
    this.showGraph([]);
  }

  // Undoes one thing: the zoom, else the search, else the merge.
  stepBack() {
    const { graph } = this;
    if (graph.zoomed.parent) graph.zoom(graph.root);
    else if (graph.isMatch) this.search("");
    else this.merge(0);
  }

  invert(isInverted) {
    this.isInverted = isInverted;
    this.showGraph([]);
  }

  showSide(showsBase) {
    this.showsBase = showsBase && this.isComparison;
    this.showType(this.ui.type.selectedIndex);
  }

  static escape(text) {
    return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  }

  // Text that is no regex is searched as it is. Case matters only when there is a capital.
  search(text) {
    const flags = text === text.toLowerCase() ? "i" : "";
    let regex;
    try {
      regex = new RegExp(text, flags);
    } catch {
      regex = new RegExp(FlamePanel.escape(text), flags);
    }
    const matches = ({ name }, id) => id > 0 && (name.includes(text) || regex.test(name));
    this.ui.search.value = text;
    this.graph.isMatch = text ? this.tree.functions.map(matches) : null;
    this.graph.paint();
    this.table.filter(this.graph.isMatch);
    this.countMatches();
    this.save();
  }

  toggleSearchFor(name) {
    const exact = `^${FlamePanel.escape(name)}$`;
    this.search(this.ui.search.value === exact ? "" : exact);
  }

  countMatches() {
    const { measure } = this;
    const { isMatch } = this.graph;
    const nodes = isMatch ? this.tree.outermost((id) => isMatch[id]) : [];
    const sum = nodes.reduce((sofar, node) => sofar + measure.width.cum[node], 0);
    this.ui.matches.value = isMatch
      ? `${measure.format(sum)} matched (${page.percent(sum, measure.total)})`
      : "";
  }

  changeOf(value, base) {
    const { measure } = this;
    if (value === base) return "unchanged";
    const share = base ? `${value > base ? "+" : ""}${page.percent(value - base, base)}` : "new";
    return `${measure.formatChange(value - base)} (${share}) from ${measure.format(base)}`;
  }

  factsOf(frame) {
    const { measure } = this;
    const share = page.percent(frame.width, measure.total);
    const facts = [`${measure.format(frame.value)}${this.showsBase ? "" : ` (${share})`}`];
    if (frame.flat) facts.push(`${measure.format(frame.flat)} flat`);
    if (this.isComparison) facts.push(this.changeOf(frame.value, frame.base));
    return facts.join(" · ");
  }

  tooltipOf(frame) {
    const { name, object, file } = this.tree.functions[frame.id];
    const place = [object, file].filter(Boolean).join(" · ");
    return [name, this.factsOf(frame), page.element("span", { className: "muted" }, place)];
  }

  announce(frame) {
    const { ui } = this;
    const name = page.element("b", {}, this.graph.nameOf(frame));
    ui.status.replaceChildren(name, " ", page.element("span", {}, this.factsOf(frame)));
    ui.copy.disabled = frame.id === 0;
    ui.merge.disabled = frame.id === 0 || frame.id === this.merged;
  }

  draw() {
    this.graph.draw();
  }

  key(event) {
    const { graph, ui } = this;
    if (this.table.key(event)) return true;
    if (event.key === "Enter" && event.target.matches("button")) return false;
    if (graph.move(event.key)) {
      ui.graph.focus();
      return true;
    }
    const action = {
      Enter: () => graph.zoom(graph.selected),
      Backspace: () => graph.zoom(graph.zoomed.parent ?? graph.root),
      Escape: () => this.stepBack(),
      "/": () => {
        ui.search.focus();
        ui.search.select();
      },
      m: () => this.merge(graph.selected.id),
      c: () => ui.copy.click(),
      "?": () => ui.keys.showModal(),
      n: () => graph.selectMatch(1),
      N: () => graph.selectMatch(-1),
      i: () => this.invert(!this.isInverted),
      s: () => this.showType((ui.type.selectedIndex + 1) % this.data.types.length),
      b: () => this.showSide(!this.showsBase),
    }[event.key];
    action?.();
    return Boolean(action);
  }
}

page.panel("flame", (data, section) => new FlamePanel(data, section));
