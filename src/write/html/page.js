// What the panels of a page share. Users' text reaches the document only as text nodes.
"use strict";

const page = (() => {
  const root = document.documentElement;
  const tabs = document.getElementById("tabs");
  const tooltip = document.getElementById("tooltip");
  const themeButton = document.getElementById("theme");
  const panels = [];
  let current = null;

  // element("td", {className: "text"}, "words", child)
  function element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  const UNITS = {
    time: [["ns", 1], ["µs", 1e3], ["ms", 1e6], ["s", 1e9]],
    bytes: [["B", 1], ["KiB", 2 ** 10], ["MiB", 2 ** 20], ["GiB", 2 ** 30], ["TiB", 2 ** 40]],
  };

  // `dimension` is "time" (nanoseconds), "bytes" or "count".
  function format(value, dimension) {
    const units = UNITS[dimension];
    if (!units || value === 0) return value.toLocaleString("en-US", { maximumFractionDigits: 2 });
    const [name, size] = units.findLast(([, size]) => Math.abs(value) >= size) ?? units[0];
    return `${(value / size).toFixed(size === 1 && Number.isInteger(value) ? 0 : 2)} ${name}`;
  }

  function percent(value, whole) {
    return `${(whole ? (100 * value) / whole : 0).toFixed(2)}%`;
  }

  // Beside the pointer of `event`, with a line for each string or element. No lines hide it.
  function showTooltip(event, ...lines) {
    tooltip.hidden = lines.length === 0;
    if (tooltip.hidden) return;
    tooltip.replaceChildren(...lines.map((line) => element("div", {}, line)));
    tooltip.style.left = "0";
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const below = event.clientY + 18;
    tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 14, innerWidth - width - 8))}px`;
    tooltip.style.top = `${below + height < innerHeight ? below : event.clientY - height - 8}px`;
  }

  // Marks `pressed` among the buttons of a .choices element.
  function press(pressed) {
    for (const button of pressed.parentNode.children) button.ariaPressed = button === pressed;
  }

  function setTheme(isDark) {
    root.dataset.theme = isDark ? "dark" : "light";
    themeButton.textContent = isDark ? "Light" : "Dark";
    current?.hooks.draw?.();
  }

  function open(entry) {
    for (const other of panels) other.section.hidden = other !== entry;
    press(entry.tab);
    showTooltip();
    const data = document.getElementById(`${entry.section.id}-data`);
    entry.hooks ??= entry.start(JSON.parse(data.textContent), entry.section) ?? {};
    current = entry;
    entry.hooks.draw?.();
  }

  // `start(data, section)` runs when the panel is first shown. It may return hooks: `draw()` runs
  // whenever the panel is shown, resized or recoloured, and `key(event)` returns true for a key
  // that it used.
  function panel(id, start) {
    const section = document.getElementById(id);
    const entry = { section, start };
    entry.tab = element("button", { onclick: () => open(entry) }, section.ariaLabel);
    entry.tab.dataset.panel = id;
    tabs.append(entry.tab);
    tabs.hidden = panels.push(entry) === 1;
    if (!current) open(entry);
  }

  const isDark = () => root.dataset.theme === "dark";
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  setTheme(prefersDark.matches);
  prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
  themeButton.onclick = () => setTheme(!isDark());
  addEventListener("resize", () => current?.hooks.draw?.());
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.activeElement.matches("input[type=search], select, dialog, dialog *")) return;
    if (current?.hooks.key?.(event)) event.preventDefault();
    else if (event.key === "t") setTheme(!isDark());
  });

  return {
    element,
    format,
    percent,
    showTooltip,
    press,
    panel,
    isDark,
    // The value of a variable of page.css, for drawing on a canvas: style("--text").
    style: (name) => getComputedStyle(root).getPropertyValue(name).trim(),
    setSubtitle: (text) => (document.getElementById("subtitle").textContent = text),
  };
})();
