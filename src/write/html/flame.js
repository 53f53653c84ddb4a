// A profile's page. Controls only change the view; render() then brings each part up to date.
"use strict";

class ProfilePage {
  /** @param {PageData} data */
  constructor(data, section) {
    /** @type {Change} */
    const change = (changes, kind) => this.change(changes, kind);
    this.data = data;
    this.section = section;
    this.tree = new CallTree(data);
    this.names = new Names(this.tree.functions, data.shortNames);
    this.labels = new Labels(data);
    this.graph = new FlameGraph(this.names, new Palette(this.tree, this.names), {
      hover: (event, frame, crowded) =>
        page.showTooltip(event, ...(frame ? this.tooltipOf(frame, crowded) : [])),
      select: (frame) => change({ chosen: frame.id }, "detail"),
      zoom: (frame) => this.zoom(frame),
    });
    this.table = new TopTable(this.names, change);
    this.details = new Details(this.tree, this.names, change);
    this.dialog = new LabelDialog(this.labels, change);
    this.timeline = data.timeline && new Timeline(data, this.labels, change);
    this.tabs = this.makeTabs();
    this.address = new Address(data, this.names, this.labels, [...this.tabs.keys()]);
    this.view = this.address.read();
    this.remember = makeMemory();
    this.introduce();
    this.connectControls();
    this.render();
    addEventListener("popstate", () => {
      this.view = this.address.read();
      this.render();
    });
  }

  /** @param {Partial<View>} changes */
  change(changes, kind = "step") {
    this.view = { ...this.view, ...changes };
    this.render();
    this.address.write(this.view, kind === "step");
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.graph.selected = frame;
    this.change({ zoom: frame.path, chosen: frame.id });
  }

  render() {
    const { data, tree, names, labels, view, graph, table } = this;
    names.isFull = view.full;
    const selection = [view.type, view.base, String(view.where), String(view.stretch)];
    const measure = this.remember("measure", selection, () => new Measure(tree, labels, view));
    const search = this.remember("search", [view.search], () =>
      view.search ? new Search(tree, names, view.search) : null,
    );
    const root = this.remember("root", [measure, view.inverted, view.merged], () =>
      (view.inverted ? CallerFrame : CalleeFrame).root(tree, measure, view.merged),
    );
    const zoomed = root.follow(view.zoom);
    this.showControls(zoomed);
    this.remember("summary", [measure, view.merged, view.inverted, view.full], () =>
      this.showSummary(measure),
    );
    this.remember("matches", [measure, search], () => {
      page.byId("matches").value = words.matches(data, measure, search);
    });
    const order = [measure, view.sort, view.full];
    this.remember("order", order, () => table.sort(measure, view.sort));
    this.remember("rows", [...order, search], () => table.filter(search));
    const chosen = view.chosen || (table.shown[0] ?? 0);
    table.mark(chosen);
    this.remember("details", [measure, chosen, view.full], () =>
      this.details.show(measure, chosen),
    );
    this.remember("labels", [measure], () => this.dialog.show(measure, view.where));
    this.remember("timeline", [measure, search, view.tab, String(view.sight)], () =>
      this.timeline?.show(view, search),
    );
    graph.search = search;
    graph.chosen = view.chosen || -1;
    graph.emptyText = measure.isNarrowed ? "No sample is selected." : "No samples of this type.";
    graph.show(root, zoomed);
    this.showStatus(graph.selected);
  }

  /** @param {Frame} frame */
  showStatus(frame) {
    const [short, full] = [this.names.of(frame.id), this.names.functions[frame.id].name];
    const status = page.byId("status");
    status.replaceChildren(page.element("b", {}, short), " ", words.ofFrame(frame));
    if (!short.startsWith(full)) status.append(" ", page.element("code", {}, full));
  }

  makeTabs() {
    const titles = { flame: "Flame graph", timeline: "Timeline", functions: "Functions" };
    const tabs = new Map();
    for (const [tab, title] of Object.entries(titles)) {
      if (tab === "timeline" && !this.timeline) continue;
      tabs.set(tab, page.element("button", { onclick: () => this.change({ tab }) }, title));
      tabs.get(tab).dataset.tab = tab;
    }
    page.byId("tabs").append(...tabs.values());
    page.byId("tabs").hidden = false;
    return tabs;
  }

  // What does not change: how the profile was recorded, and how it was filtered.
  introduce() {
    const { commands, filters } = this.data;
    const lines = [...new Set(commands.map((command) => command.map(words.quote).join(" ")))];
    const show = (id, texts) => {
      page.byId(id).hidden = texts.length === 0;
      page.byId(id).append(...texts.map((text) => page.element("code", {}, text)));
    };
    show("command", lines);
    show("filtered", filters);
  }

  /** @param {Measure} measure */
  showSummary(measure) {
    const { data, labels, view } = this;
    const chips = [];
    const chip = (kind, text, changes) => {
      const onclick = () => this.change(changes);
      const parts = [`${kind} `, page.element("b", {}, text)];
      chips.push(page.element("button", { onclick, title: "Remove (Esc)" }, ...parts));
    };
    if (view.stretch) chip("Time", words.stretch(view.stretch), { stretch: null });
    for (const [key, ids] of labels.byKey(view.where)) {
      const where = view.where.filter((id) => !ids.includes(id));
      chip(key, ids.map((id) => this.dialog.nameOf(id)).join(", "), { where });
    }
    if (view.merged) {
      const kind = view.inverted ? "Callers of" : "Calls from";
      chip(kind, this.names.of(view.merged), { merged: 0, zoom: [] });
    }
    const caveats = words.caveats(data, measure, view);
    page.byId("chips").replaceChildren(...chips);
    page.byId("flags").textContent = words.flags(data, labels, measure, view);
    page.byId("selection").hidden = chips.length === 0;
    page.byId("caveats").textContent = caveats.join(" ");
    page.byId("caveats").hidden = caveats.length === 0;
    page.setSubtitle(words.totals(data, measure));
  }

  /** @param {Frame} zoomed */
  showControls(zoomed) {
    const { view } = this;
    this.section.dataset.tab = view.tab;
    page.press(this.tabs.get(view.tab));
    page.press(page.byId(view.inverted ? "inverted" : "top-down"));
    page.press(page.byId(view.base ? "side-base" : "side-new"));
    page.byId("full").ariaPressed = view.full;
    page.byId("type").selectedIndex = view.type;
    page.byId("reset").disabled = !zoomed.parent;
    if (page.byId("search").value !== view.search) page.byId("search").value = view.search;
  }

  connectControls() {
    const { data, graph, names } = this;
    const [types, search] = [page.byId("type"), page.byId("search")];
    const on = (id, changes) => (page.byId(id).onclick = () => this.change(changes()));
    for (const { name, rows, base } of data.types) {
      const isEmpty = rows.values.length + (base?.values.length ?? 0) === 0;
      types.append(page.element("option", {}, isEmpty ? `${name} (empty)` : name));
    }
    types.onchange = () => this.change({ type: types.selectedIndex });
    on("top-down", () => ({ inverted: false, zoom: [] }));
    on("inverted", () => ({ inverted: true, zoom: [] }));
    on("side-new", () => ({ base: false }));
    on("side-base", () => ({ base: true }));
    on("full", () => ({ full: !this.view.full }));
    on("reset", () => ({ zoom: [] }));
    page.byId("full").hidden = names.stems.every((stem, id) => stem === names.functions[id].name);
    page.byId("sides").hidden = page.byId("legend").hidden = !data.types[0].base;
    page.byId("help").onclick = () => page.byId("keys").showModal();
    for (const dialog of this.section.querySelectorAll("dialog")) {
      dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
    }
    search.oninput = () => this.change({ search: search.value }, "detail");
    search.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== "Escape") return;
      event.preventDefault();
      event.stopPropagation();
      if (event.key === "Escape") this.change({ search: "" }, "detail");
      search.blur();
      (this.view.tab === "functions" ? this.table.body.rows[0] : graph.scroller)?.focus();
      if (event.key === "Enter") graph.selectMatch(1);
    };
  }

  /** @param {Frame} frame */
  tooltipOf(frame, crowded) {
    const { name, object, file } = this.names.functions[frame.id];
    const notes = [[object, file].filter(Boolean).join(" · ")];
    if (frame.id === FOLDED) notes.push(words.FOLDED);
    if (crowded > 1) notes.push(`One of ${page.format(crowded)} frames too narrow to draw`);
    const muted = (text) => page.element("span", { className: "muted" }, text);
    const short = this.names.of(frame.id);
    if (!short.startsWith(name)) notes.push(name.length > 600 ? `${name.slice(0, 600)}…` : name);
    return [short, words.ofFrame(frame), ...notes.map(muted)];
  }

  // Undoes one thing, from the narrowest to the widest.
  stepBack() {
    const { view } = this;
    if (this.graph.zoomed.parent) this.change({ zoom: [], chosen: 0 });
    else if (view.search) this.change({ search: "" });
    else if (view.merged) this.change({ merged: 0, zoom: [] });
    else if (view.stretch) this.change({ stretch: null });
    else if (view.where.length > 0) this.change({ where: [] });
    else this.change({ sight: null, chosen: 0 });
  }

  draw() {
    this.timeline?.draw();
    this.graph.draw();
  }

  key(event) {
    const { data, graph, view } = this;
    if (this.table.key(event) || this.timeline?.key(event)) return true;
    const isMove = event.key.startsWith("Arrow") || event.key === "Enter";
    if (event.key === "Enter" && event.target.matches("button, summary")) return false;
    if (isMove && (view.tab === "functions" || event.target.closest("#details"))) return false;
    if (graph.move(event.key)) {
      graph.scroller.focus();
      return true;
    }
    const tabs = [...this.tabs.keys()];
    const chosen = this.details.id;
    const action = {
      Enter: () => this.zoom(graph.selected),
      Backspace: () => this.zoom(graph.zoomed.parent ?? graph.root),
      Escape: () => this.stepBack(),
      "/": () => {
        page.byId("search").focus();
        page.byId("search").select();
      },
      "?": () => page.byId("help").click(),
      m: () => this.change({ merged: view.merged === chosen ? 0 : chosen, zoom: [] }),
      c: () => page.byId("copy").click(),
      f: () => this.dialog.open(),
      l: () => this.change({ full: !view.full }),
      n: () => graph.selectMatch(1),
      N: () => graph.selectMatch(-1),
      i: () => this.change({ inverted: !view.inverted, zoom: [] }),
      s: () => this.change({ type: (view.type + 1) % data.types.length }),
      b: () => this.change({ base: !view.base && "base" in data.types[0] }),
      v: () => this.change({ tab: tabs[(tabs.indexOf(view.tab) + 1) % tabs.length] }),
    }[event.key];
    action?.();
    return Boolean(action);
  }
}

page.panel("flame", (data, section) => new ProfilePage(data, section));
