// What all pages share. Users' text reaches the document only as text nodes.
"use strict";

const page = (() => {
  const root = document.documentElement;
  const main = document.querySelector("main");
  const tooltip = document.getElementById("tooltip");
  const themeButton = document.getElementById("theme");
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const THEME_KEY = "profctl-theme";
  /** @type {{draw?: () => void, key?: (event: KeyboardEvent) => boolean}} */
  let hooks = {};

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
  const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

  // `dimension` is "time" (nanoseconds), "bytes" or "count".
  function format(value, dimension = "count") {
    const units = UNITS[dimension];
    if (!units && Math.abs(value) > Number.MAX_SAFE_INTEGER) return value.toExponential(6);
    if (!units || value === 0) return grouped.format(value);
    const [name, size] = units.findLast(([, size]) => Math.abs(value) >= size) ?? units[0];
    return `${(value / size).toFixed(size === 1 && Number.isInteger(value) ? 0 : 2)} ${name}`;
  }

  function percent(value, whole) {
    return `${(whole ? (100 * value) / whole : 0).toFixed(2)}%`;
  }

  // Beside the pointer of `event`, with a line for each string or element. No lines hide it.
  function showTooltip(event = null, ...lines) {
    tooltip.hidden = lines.length === 0;
    if (tooltip.hidden) return;
    tooltip.replaceChildren(...lines.map((line) => element("div", {}, line)));
    tooltip.style.left = "0";
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const below = event.clientY + 18;
    const top = below + height < innerHeight ? below : event.clientY - height - 8;
    tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 14, innerWidth - width - 8))}px`;
    tooltip.style.top = `${Math.max(top, 0)}px`;
  }

  // Marks `pressed` among the buttons of a .choices element.
  function press(pressed) {
    for (const button of pressed.parentNode.children) button.ariaPressed = button === pressed;
  }

  // Sizes a canvas for the screen's density, clears it, and returns its context.
  /** @param {HTMLCanvasElement} canvas */
  function clearCanvas(canvas, width, height) {
    const pixels = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) {
      [canvas.width, canvas.height] = pixels;
    }
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    const context = canvas.getContext("2d");
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, width, height);
    return context;
  }

  // A browser may deny a page its storage; the theme then lasts until a reload.
  function withStorage(use) {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  }

  const isDark = () => root.dataset.theme === "dark";
  const systemTheme = () => (prefersDark.matches ? "dark" : "light");

  function setTheme(theme = withStorage((storage) => storage.getItem(THEME_KEY)) ?? systemTheme()) {
    root.dataset.theme = theme;
    themeButton.textContent = isDark() ? "Light" : "Dark";
    hooks.draw?.();
  }

  function switchTheme() {
    const theme = isDark() ? "light" : "dark";
    withStorage((storage) =>
      theme === systemTheme() ? storage.removeItem(THEME_KEY) : storage.setItem(THEME_KEY, theme),
    );
    setTheme(theme);
  }

  // Undoes page_pack().
  async function unpack(base64) {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(stream).json();
  }

  // Runs `start(data, section)`, which may return hooks: `draw()` runs at once and whenever the
  // page is resized or recoloured, and `key(event)` returns true for a key that it used.
  async function panel(id, start) {
    const section = document.getElementById(id);
    const progress = document.getElementById("progress");
    try {
      const stored = JSON.parse(document.getElementById(`${id}-data`).textContent);
      const data = typeof stored === "string" ? await unpack(stored) : stored;
      progress.hidden = true;
      section.hidden = false;
      hooks = start(data, section) ?? {};
      hooks.draw?.();
    } catch (error) {
      section.hidden = true;
      progress.hidden = false;
      progress.textContent = `This page cannot be shown (${error}). Write it again with profctl.`;
      throw error;
    } finally {
      main.ariaBusy = "false";
    }
  }

  setTheme();
  prefersDark.addEventListener("change", () => setTheme());
  themeButton.onclick = switchTheme;
  addEventListener("resize", () => hooks.draw?.());
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.activeElement.matches("input[type=search], select, dialog, dialog *")) return;
    if (hooks.key?.(event)) event.preventDefault();
    else if (event.key === "t") switchTheme();
  });

  return {
    element,
    format,
    percent,
    showTooltip,
    press,
    clearCanvas,
    panel,
    isDark,
    /** @type {(id: string) => any} */
    byId: (id) => document.getElementById(id),
    // The value of a variable of page.css, for drawing on a canvas: style("--text").
    style: (name) => getComputedStyle(root).getPropertyValue(name).trim(),
    setSubtitle: (text) => (document.getElementById("subtitle").textContent = text),
  };
})();
