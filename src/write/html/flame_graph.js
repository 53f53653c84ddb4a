// Draws frames on a canvas, and follows the pointer and the arrow keys over them.
"use strict";

const ROW_HEIGHT = 20;

// Neighbours that are each too narrow to draw: `parent.children` from `first` up to `end`.
/** @typedef {{parent: Frame, first: number, end: number, start: number, width: number}} Crowd */

class FlameGraph {
  static NARROWEST_BOX = 1;
  static ZOOM_MS = 160;

  /**
   * @param {Names} names @param {Palette} palette
   * @param {{hover: Function, select: Function, zoom: Function}} listeners
   */
  constructor(names, palette, listeners) {
    this.names = names;
    this.palette = palette;
    this.listeners = listeners;
    this.scroller = page.byId("graph");
    this.extent = page.byId("graph-extent");
    this.canvas = page.byId("canvas");
    /** @type {Frame} */
    this.root = this.zoomed = this.selected = this.hovered = null;
    /** @type {Search} */
    this.search = null;
    this.chosen = 0; // a function, whose frames are outlined
    this.emptyText = "";
    this.window = [0, 0]; // the range of values in sight
    /** @type {{frames: Frame[], crowds: Crowd[]}[]} */
    this.rows = [];
    this.scale = this.width = this.scrolled = this.characterWidth = this.animation = 0;
    new ResizeObserver(() => this.draw()).observe(this.scroller);
    this.scroller.onscroll = () => {
      this.hover(null, null);
      this.paint();
    };
    this.canvas.onmousemove = (event) => this.hover(event, ...this.frameAt(event));
    this.canvas.onmouseleave = (event) => this.hover(event, null);
    this.canvas.onclick = (event) => {
      const [frame] = this.frameAt(event);
      this.hover(event, null);
      if (frame) listeners.zoom(frame);
    };
  }

  /** @param {Frame} root @param {Frame} zoomed */
  show(root, zoomed) {
    if (zoomed === this.zoomed) return this.paint();
    const from = this.window;
    const to = [zoomed.start, zoomed.start + zoomed.width];
    const isAnimated =
      root === this.root && !matchMedia("(prefers-reduced-motion: reduce)").matches;
    const begin = performance.now();
    const step = () => {
      const done = isAnimated ? Math.min((performance.now() - begin) / FlameGraph.ZOOM_MS, 1) : 1;
      const left = (1 - done) ** 3;
      this.window = to.map((end, i) => end + (from[i] - end) * left);
      this.draw();
      if (done < 1) this.animation = requestAnimationFrame(step);
      else this.reveal(zoomed, 3);
    };
    cancelAnimationFrame(this.animation);
    this.root = root;
    this.zoomed = this.selected = zoomed;
    this.hovered = null;
    return step();
  }

  // Scrolls so that the frame is in sight, with `rowsBelow` under it.
  reveal(frame, rowsBelow) {
    const { scroller } = this;
    const top = frame.depth * ROW_HEIGHT;
    const lowest = top + (1 + rowsBelow) * ROW_HEIGHT - scroller.clientHeight;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), top - ROW_HEIGHT);
  }

  select(frame) {
    this.selected = frame;
    this.reveal(frame, 1);
    this.listeners.select(frame);
  }

  hover(event, frame, crowd = null) {
    this.listeners.hover(event, frame, crowd ? crowd.end - crowd.first : 0);
    if (frame === this.hovered) return;
    this.hovered = frame;
    this.canvas.style.cursor = frame ? "pointer" : "";
    this.paint();
  }

  // In a crowd it is the largest frame under the pointer's pixel.
  /** @returns {[Frame, Crowd]} */
  frameAt(event) {
    const row = this.rows[Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
    const position = this.window[0] + event.offsetX / this.scale;
    const isWithin = (box, pixels) =>
      box.start - pixels / this.scale <= position &&
      position < box.start + box.width + pixels / this.scale;
    const frame = row?.frames.find((candidate) => isWithin(candidate, 0));
    const crowd = frame ? null : row?.crowds.find((candidate) => isWithin(candidate, 1));
    if (!crowd) return [frame ?? null, null];
    const members = crowd.parent.children.slice(crowd.first, crowd.end);
    return [FlameGraph.widest(members.filter((member) => isWithin(member, 1))), crowd];
  }

  /** @param {Frame[]} frames */
  static widest(frames) {
    return frames.reduce((a, b) => (!a || b.width > a.width ? b : a), null);
  }

  // Finds what is in sight, row by row.
  draw() {
    if (!this.root || this.scroller.clientWidth === 0) return;
    const [left, right] = this.window;
    this.scale = this.scroller.clientWidth / (right - left || 1);
    const narrowest = FlameGraph.NARROWEST_BOX / this.scale;
    this.rows = [];
    let row = { frames: this.root.width > 0 ? [this.root] : [], crowds: [] };
    while (row.frames.length + row.crowds.length > 0) {
      this.rows.push(row);
      const next = { frames: [], crowds: [] };
      for (const parent of row.frames) {
        let crowd = null;
        parent.children.forEach((child, position) => {
          if (child.start >= right || child.start + child.width <= left) return;
          if (child.width >= narrowest) {
            next.frames.push(child);
            crowd = null;
            return;
          }
          if (!crowd) next.crowds.push((crowd = { parent, first: position, start: child.start }));
          crowd.end = position + 1;
          crowd.width = child.start + child.width - crowd.start;
        });
      }
      row = next;
    }
    this.extent.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.paint();
  }

  /** @returns {[number, number, number, number]} */
  boxOf({ start, width: value }, depth) {
    const x = Math.max((start - this.window[0]) * this.scale, 0);
    const width = Math.min((start + value - this.window[0]) * this.scale, this.width) - x;
    const y = depth * ROW_HEIGHT - this.scrolled;
    return [x, y, width > 3 ? width - 1 : Math.max(width, 1), ROW_HEIGHT - 1];
  }

  /** @param {Frame} frame */
  colourOf(frame) {
    const { palette, search } = this;
    if (search && !search.isMatch[frame.id]) return palette.faded;
    if (frame.measure.base) return palette.ofChange(frame.value, frame.base);
    return search ? palette.match : palette.of(frame.id);
  }

  // Setting a colour costs more than filling a box, so boxes are filled a colour at a time.
  /** @param {CanvasRenderingContext2D} context @param {Frame[]} frames */
  paintFrames(context, frames) {
    const byColour = new Map();
    for (const frame of frames) addToGroup(byColour, this.colourOf(frame), frame);
    for (const [colour, group] of byColour) {
      context.fillStyle = colour;
      for (const frame of group) {
        const box = this.boxOf(frame, frame.depth);
        if (box[2] < 8) {
          context.fillRect(...box);
          continue;
        }
        context.beginPath();
        context.roundRect(...box, 3);
        context.fill();
      }
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {Frame} frame */
  paintName(context, frame) {
    const [x, y, width] = this.boxOf(frame, frame.depth);
    if (frame.id === this.chosen && width >= 3) this.outline(context, frame, 1);
    const room = Math.floor((width - 8) / this.characterWidth);
    if (room < 1 || (room < 4 && room < this.names.of(frame.id).length)) return;
    context.fillText(this.names.fit(frame.id, room), x + 5, y + ROW_HEIGHT / 2, width - 7);
  }

  // Grey, with a line for each match, and striped where there is room.
  /** @param {CanvasRenderingContext2D} context @param {Crowd[]} crowds */
  paintCrowds(context, crowds) {
    const { search, palette } = this;
    const boxes = crowds.map((crowd) => this.boxOf(crowd, crowd.parent.depth + 1));
    context.fillStyle = palette.crowd;
    for (const box of boxes) context.fillRect(...box);
    context.fillStyle = Palette.stripes(context, page.style("--muted"));
    for (const box of boxes) if (box[2] >= 5) context.fillRect(...box);
    context.fillStyle = palette.match;
    for (const [position, { parent, first, end }] of search ? crowds.entries() : []) {
      const { children } = parent;
      for (let i = first, paintedUntil = -1; i < end; i++) {
        const x = (children[i].start - this.window[0]) * this.scale;
        if (x < paintedUntil || !children[i].holds(search)) continue;
        context.fillRect(x, boxes[position][1], 1, ROW_HEIGHT - 1);
        paintedUntil = x + 1;
      }
    }
  }

  outline(context, frame, lineWidth) {
    const [x, y, width, height] = this.boxOf(frame, frame.depth);
    context.lineWidth = lineWidth;
    context.beginPath();
    context.roundRect(x + 0.5, y + 0.5, Math.max(width - 1, 1), height - 1, 3);
    context.stroke();
  }

  paint() {
    const { scroller } = this;
    if (!this.root || scroller.clientWidth === 0) return;
    this.palette.prepare(page.isDark());
    this.width = scroller.clientWidth;
    this.scrolled = scroller.scrollTop;
    const context = page.clearCanvas(this.canvas, this.width, scroller.clientHeight);
    const first = Math.max(Math.floor(this.scrolled / ROW_HEIGHT), 0);
    const rows = this.rows.slice(first, first + Math.ceil(scroller.clientHeight / ROW_HEIGHT) + 1);
    const frames = rows.flatMap((row) => row.frames);
    const isAbove = (frame) => frame.depth < this.zoomed.depth;
    this.paintCrowds(context, rows.flatMap((row) => row.crowds));
    context.globalAlpha = 0.45;
    this.paintFrames(context, frames.filter(isAbove));
    context.globalAlpha = 1;
    this.paintFrames(context, frames.filter((frame) => !isAbove(frame)));
    context.strokeStyle = context.fillStyle = page.style("--text");
    context.font = `11.5px ${page.style("--mono")}`;
    context.textBaseline = "middle";
    this.characterWidth = context.measureText("m").width;
    if (this.rows.length === 0) context.fillText(this.emptyText, 5, ROW_HEIGHT / 2);
    for (const frame of frames) this.paintName(context, frame);
    if (this.hovered?.parent) this.outline(context, this.hovered, 1);
    if (this.selected.parent) this.outline(context, this.selected, 2);
  }

  // Selects a neighbour of the selected frame, even one too narrow to draw. False for other keys.
  move(key) {
    const { selected, zoomed } = this;
    const isInside = selected.depth > zoomed.depth;
    const peers = (this.rows[selected.depth]?.frames ?? []).concat(
      isInside ? selected.parent.children : [],
    );
    const nearest = (direction) => {
      const distance = (frame) => direction * (frame.start - selected.start);
      const ahead = peers.filter((frame) => distance(frame) > 0);
      return ahead.reduce((a, b) => (!a || distance(b) < distance(a) ? b : a), null);
    };
    const above = selected.depth < zoomed.depth;
    const target = {
      ArrowUp: () => selected.parent,
      ArrowDown: () =>
        FlameGraph.widest(above ? this.rows[selected.depth + 1].frames : selected.children),
      ArrowLeft: () => nearest(-1),
      ArrowRight: () => nearest(1),
    }[key];
    const frame = target?.();
    if (frame) this.select(frame);
    return Boolean(target);
  }

  // Selects the next or the previous matching frame that is in sight, from left to right.
  selectMatch(direction) {
    const order = (a, b) => direction * (a.start - b.start || a.depth - b.depth);
    const frames = this.rows.flatMap((row) => row.frames);
    const matches = frames.filter((frame) => this.search?.isMatch[frame.id]).sort(order);
    const next = matches.find((frame) => order(frame, this.selected) > 0) ?? matches[0];
    if (next) this.select(next);
  }
}
