// Draws frames on a canvas, and follows the pointer and the arrow keys over them.
"use strict";

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.6;
const ZOOM_MS = 160;

// A hue for each package, namespace or object, the commonest first; a shade for each function.
class Palette {
  static HUES = [26, 168, 212, 48, 280, 96, 340, 190, 250, 135];

  constructor(tree) {
    const groupOf = ({ name, object }) => {
      const prefix = /^(?:[\w.~@-]+\/)*[\w-]+(?=::|\.(?!cold|part|isra|constprop|so)[A-Za-z(_])/;
      return prefix.exec(name.slice(0, 200))?.[0] ?? object;
    };
    const groups = tree.functions.map(groupOf);
    const counts = new Map();
    for (const id of tree.functionOf) counts.set(groups[id], (counts.get(groups[id]) ?? 0) + 1);
    const ranks = new Map([...counts].sort((a, b) => b[1] - a[1]).map(([g], rank) => [g, rank]));
    this.shades = tree.functions.map(({ name }, id) => {
      let hash = 0;
      for (const character of name) hash = Math.imul(hash ^ character.codePointAt(0), 0x01000193);
      const rank = ranks.get(groups[id]) ?? 0;
      const turn = (((hash >>> 8) % 256) / 255 - 0.5) * (rank === 0 ? 38 : 14);
      return [Palette.HUES[rank % Palette.HUES.length] + turn, (hash >>> 20) % 7];
    });
  }

  prepare(isDark) {
    if (this.isDark === isDark) return;
    this.isDark = isDark;
    this.faded = isDark ? "#2c303a" : "#eceae6";
    this.match = isDark ? "#b8399c" : "#f59be0";
    this.colours = this.shades.map(([hue, step]) => {
      const isWarm = hue < 60;
      return isDark
        ? `hsl(${hue} ${isWarm ? 62 : 38}% ${33 + step}%)`
        : `hsl(${hue} ${isWarm ? 92 : 55}% ${69 + step}%)`;
    });
    this.colours[0] = isDark ? "#3a3f4b" : "#dedbd6";
  }

  ofChange(value, base) {
    const share = (value - base) / (Math.max(Math.abs(value), Math.abs(base)) || 1);
    const strength = Math.sqrt(Math.min(Math.abs(share), 1));
    const lightness = this.isDark ? 26 + 16 * strength : 88 - 20 * strength;
    return `hsl(${share > 0 ? 2 : 212} ${strength * (this.isDark ? 62 : 90)}% ${lightness}%)`;
  }
}

class FlameGraph {
  // `listeners` has hover(event, frame), select(frame) and zoom(frame).
  constructor(tree, listeners) {
    this.tree = tree;
    this.listeners = listeners;
    this.palette = new Palette(tree);
    this.scroller = document.getElementById("graph");
    this.extent = document.getElementById("graph-extent");
    this.canvas = this.extent.querySelector("canvas");
    this.isMatch = this.root = this.zoomed = this.selected = this.hovered = null;
    this.window = null; // the range of values in sight
    this.isComparison = false;
    this.rows = [];
    this.width = this.height = this.scrolled = 0;
    new ResizeObserver(() => this.scroller.clientWidth > 0 && this.draw()).observe(this.scroller);
    this.scroller.onscroll = () => {
      this.hover(null, null);
      this.paint();
    };
    this.canvas.onmousemove = (event) => this.hover(event, this.frameAt(event));
    this.canvas.onmouseleave = (event) => this.hover(event, null);
    this.canvas.onclick = (event) => {
      const frame = this.frameAt(event);
      if (!frame) return;
      this.hover(event, null);
      this.zoom(frame);
    };
  }

  // The names from below the root down to the zoomed frame.
  get path() {
    const names = [];
    for (let at = this.zoomed; at?.parent; at = at.parent) names.push(this.nameOf(at));
    return names.reverse();
  }

  nameOf(frame) {
    return this.tree.functions[frame.id].name;
  }

  // Shows another tree, zoomed along `path` as far as it has those names.
  show(root, isComparison, path) {
    let frame = root;
    for (const name of path) {
      const child = frame.children.find((candidate) => this.nameOf(candidate) === name);
      if (!child) break;
      frame = child;
    }
    this.root = root;
    this.isComparison = isComparison;
    this.hovered = this.window = null;
    this.zoom(frame);
  }

  zoom(frame) {
    const from = this.window;
    const to = [frame.start, frame.start + frame.width];
    const isAnimated = from && !matchMedia("(prefers-reduced-motion: reduce)").matches;
    const begin = performance.now();
    const step = () => {
      const done = isAnimated ? Math.min((performance.now() - begin) / ZOOM_MS, 1) : 1;
      const left = (1 - done) ** 3;
      this.window = done < 1 ? to.map((end, i) => end + (from[i] - end) * left) : to;
      this.draw();
      if (done < 1) this.animation = requestAnimationFrame(step);
    };
    cancelAnimationFrame(this.animation);
    this.zoomed = frame;
    step();
    this.select(frame);
    this.listeners.zoom(frame);
  }

  select(frame) {
    this.selected = frame;
    const { scroller } = this;
    const top = frame.depth * ROW_HEIGHT;
    const lowest = top + 2 * ROW_HEIGHT - scroller.clientHeight;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), top - ROW_HEIGHT);
    this.paint();
    this.listeners.select(frame);
  }

  hover(event, frame) {
    this.listeners.hover(event, frame);
    if (frame === this.hovered) return;
    this.hovered = frame;
    this.canvas.style.cursor = frame ? "pointer" : "";
    this.paint();
  }

  frameAt(event) {
    const row = this.rows[Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
    const position = this.window[0] + event.offsetX / this.scale;
    return row?.find((f) => f.start <= position && position < f.start + f.width) ?? null;
  }

  // Finds the frames that are wide enough to see, row by row.
  draw() {
    const [left, right] = this.window;
    this.scale = this.scroller.clientWidth / (right - left || 1);
    const narrowest = NARROWEST_BOX / this.scale;
    this.rows = [];
    for (let row = this.root.width > 0 ? [this.root] : []; row.length > 0; ) {
      this.rows.push(row);
      const next = [];
      for (const frame of row) {
        for (const child of frame.children) {
          if (child.width >= narrowest && child.start < right && child.start + child.width > left) {
            next.push(child);
          }
        }
      }
      row = next;
    }
    this.extent.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.paint();
  }

  boxOf(frame) {
    const x = Math.max((frame.start - this.window[0]) * this.scale, 0);
    const end = (frame.start + frame.width - this.window[0]) * this.scale;
    const width = Math.min(end, this.width) - x;
    const y = frame.depth * ROW_HEIGHT - this.scrolled;
    return [x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1];
  }

  colourOf(frame) {
    const { palette, isMatch } = this;
    if (isMatch && !isMatch[frame.id]) return palette.faded;
    if (this.isComparison) return palette.ofChange(frame.value, frame.base);
    return isMatch ? palette.match : palette.colours[frame.id];
  }

  // Sizes the canvas for the screen's density, and clears it.
  prepareCanvas() {
    const { canvas, scroller } = this;
    const width = (this.width = scroller.clientWidth);
    const height = (this.height = scroller.clientHeight);
    this.scrolled = scroller.scrollTop;
    const pixels = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) {
      [canvas.width, canvas.height] = pixels;
    }
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    const context = canvas.getContext("2d");
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, width, height);
    context.font = `11.5px ${page.style("--mono")}`;
    context.textBaseline = "middle";
    this.characterWidth = context.measureText("m").width;
    return context;
  }

  paintFrame(context, frame, textColour) {
    const [x, y, width, height] = this.boxOf(frame);
    context.fillStyle = this.colourOf(frame);
    if (width < 8) return context.fillRect(x, y, width, height);
    context.beginPath();
    context.roundRect(x, y, width, height, 3);
    context.fill();
    const room = Math.floor((width - 8) / this.characterWidth);
    let name = this.nameOf(frame);
    if (room < Math.min(name.length, 3)) return;
    // An import path says less than what follows it.
    if (name.length > room) name = name.slice(0, 1000).replace(/^(?:[\w.~@-]+\/)+/, "");
    if (name.length > room) name = `${name.slice(0, room - 1)}…`;
    context.fillStyle = textColour;
    context.fillText(name, x + 5, y + ROW_HEIGHT / 2, width - 7);
  }

  paint() {
    this.palette.prepare(page.isDark());
    const context = this.prepareCanvas();
    const text = page.style("--text");
    const first = Math.max(Math.floor(this.scrolled / ROW_HEIGHT), 0);
    for (const row of this.rows.slice(first, first + Math.ceil(this.height / ROW_HEIGHT) + 1)) {
      context.globalAlpha = row[0].depth < this.zoomed.depth ? 0.55 : 1;
      for (const frame of row) this.paintFrame(context, frame, text);
    }
    context.globalAlpha = 1;
    context.fillStyle = context.strokeStyle = text;
    if (this.rows.length === 0) context.fillText("No samples of this type.", 5, ROW_HEIGHT / 2);
    for (const frame of [this.hovered, this.selected]) {
      if (!frame?.parent) continue;
      const [x, y, width, height] = this.boxOf(frame);
      context.lineWidth = frame === this.selected ? 2 : 1;
      context.beginPath();
      context.roundRect(x + 0.5, y + 0.5, Math.max(width - 1, 1), height - 1, 3);
      context.stroke();
    }
  }

  // Selects a neighbor of the selected frame. False for any other key.
  move(key) {
    const { selected } = this;
    const row = this.rows[selected.depth] ?? [];
    const widest = (a, b) => (!a || b.width > a.width ? b : a);
    const below = this.rows[selected.depth + 1] ?? [];
    const targets = {
      ArrowUp: selected.parent,
      ArrowDown: below.filter((frame) => frame.parent === selected).reduce(widest, null),
      ArrowLeft: row.findLast((frame) => frame.start < selected.start),
      ArrowRight: row.find((frame) => frame.start > selected.start),
    };
    if (targets[key]) this.select(targets[key]);
    return key in targets;
  }

  // Selects the next or the previous matching frame that is in sight, from left to right.
  selectMatch(direction) {
    const order = (a, b) => direction * (a.start - b.start || a.depth - b.depth);
    const matches = this.rows.flat().filter((frame) => this.isMatch?.[frame.id]).sort(order);
    const next = matches.find((frame) => order(frame, this.selected) > 0) ?? matches[0];
    if (next) this.select(next);
  }
}
