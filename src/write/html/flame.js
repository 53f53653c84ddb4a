// The flame graph's panel: joins the controls, the graph and the table.
"use strict";

class FlamePanel {
  constructor(data, section) {
    this.data = data;
    this.ui = Object.fromEntries([...section.querySelectorAll("[id]")].map((e) => [e.id, e]));
    this.tree = new CallTree(data);
    this.isComparison = "base" in data.types[0];
    this.isInverted = this.showsBase = false;
    this.graph = new FlameGraph(this.tree, {
      hover: (event, frame) => page.showTooltip(event, ...(frame ? this.tooltipOf(frame) : [])),
      select: (frame) => this.announce(frame),
      zoom: (frame) => (this.ui.reset.disabled = !frame.parent),
    });
    this.table = new TopTable(this.tree, (name) => this.toggleSearchFor(name));
    this.connectControls();
    this.showType(data.shownType);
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

  showType(position) {
    const { data } = this;
    const measure = (this.measure = new Measure(this.tree, data.types[position], this.showsBase));
    this.ui.type.selectedIndex = position;
    const facts = [`${measure.format(measure.value.cum[0])} ${measure.type.name}`];
    if (this.isComparison) facts.push(this.changeOf(measure.value.cum[0], measure.base.cum[0]));
    if (data.duration > 0) facts.push(`recorded for ${page.format(data.duration, "time")}`);
    if (data.time) facts.push(data.time.replace("T", " ").replace("Z", " UTC"));
    page.setSubtitle(facts.join(" · "));
    this.showGraph(true);
    this.table.show(measure);
    this.countMatches();
  }

  showGraph(keepsZoom) {
    const { tree, measure } = this;
    const root = this.isInverted ? CallerFrame.root(tree, measure) : new CalleeFrame(tree, measure);
    this.graph.show(root, this.isComparison, keepsZoom);
  }

  invert(isInverted) {
    this.isInverted = isInverted;
    page.press(isInverted ? this.ui.inverted : this.ui["top-down"]);
    this.showGraph(false);
  }

  showSide(showsBase) {
    this.showsBase = showsBase && this.isComparison;
    page.press(this.showsBase ? this.ui["side-base"] : this.ui["side-new"]);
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
  }

  toggleSearchFor(name) {
    const exact = `^${FlamePanel.escape(name)}$`;
    this.search(this.ui.search.value === exact ? "" : exact);
  }

  countMatches() {
    const { measure } = this;
    const { isMatch } = this.graph;
    const sum = isMatch && this.tree.sumMatching(isMatch, measure.width.cum);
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
    const name = page.element("b", {}, this.tree.functions[frame.id].name);
    this.ui.status.replaceChildren(name, " ", this.factsOf(frame));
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
      Escape: () => (graph.zoomed.parent ? graph.zoom(graph.root) : this.search("")),
      "/": () => (ui.search.focus(), ui.search.select()),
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

page.panel("flame", (data, section) => (section.controller = new FlamePanel(data, section)));
