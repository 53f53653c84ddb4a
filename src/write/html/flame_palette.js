// The colours of frames: a hue for each package, namespace or object, the commonest first, and a
// shade for each function. All are of nearly one perceived lightness, so text reads on each.
"use strict";

class Palette {
  static HUES = [58, 178, 250, 98, 310, 140, 5, 215, 282, 160];
  static SCOPE = /^(?:[\w.~@-]+\/)*[\w-]+(?=::|\.(?!cold|part|isra|constprop|so)[A-Za-z(_])/;

  /** @param {CallTree} tree @param {Names} names */
  constructor(tree, names) {
    this.functions = tree.functions;
    this.groups = tree.functions.map(
      ({ object }, id) => Palette.SCOPE.exec(names.stems[id].slice(0, 200))?.[0] ?? object,
    );
    const counts = new Map();
    for (const group of this.groups.slice(FOLDED + 1)) {
      counts.set(group, (counts.get(group) ?? 0) + 1);
    }
    this.ranks = new Map([...counts].sort((a, b) => b[1] - a[1]).map(([g], rank) => [g, rank]));
    this.isDark = null;
    this.colours = new Map();
    this.faded = this.plain = this.crowd = this.match = "";
  }

  prepare(isDark) {
    if (this.isDark === isDark) return;
    this.isDark = isDark;
    this.colours.clear();
    this.faded = page.style("--raised");
    this.plain = page.style("--border");
    this.crowd = isDark ? "#4a4f5c" : "#cbc7c1";
    this.match = this.shade(0.135, 335);
  }

  shade(chroma, hue, step = 0) {
    const lightness = this.isDark ? 0.475 - step : 0.81 + step;
    return `oklch(${lightness} ${this.isDark ? 0.9 * chroma : chroma} ${hue})`;
  }

  of(id) {
    if (id <= FOLDED) return this.plain;
    if (!this.colours.has(id)) {
      let hash = 0;
      for (const character of this.functions[id].name.slice(-200)) {
        hash = Math.imul(hash ^ character.codePointAt(0), 0x01000193);
      }
      const rank = this.ranks.get(this.groups[id]);
      const turn = (((hash >>> 8) % 9) / 8 - 0.5) * (rank === 0 ? 44 : 18);
      const hue = Palette.HUES[rank % Palette.HUES.length] + turn - (this.isDark ? 10 : 0);
      this.colours.set(id, this.shade(rank === 0 ? 0.125 : 0.085, hue, ((hash >>> 20) % 3) / 40));
    }
    return this.colours.get(id);
  }

  ofChange(value, base) {
    const share = (value - base) / (Math.max(Math.abs(value), Math.abs(base)) || 1);
    const strength = Math.round(40 * Math.sqrt(Math.min(Math.abs(share), 1))) / 40;
    return this.shade(0.15 * strength, share > 0 ? 25 : 252, 0.15 * (0.7 - strength));
  }

  // Stripes for what is there but cannot be drawn.
  /** @param {CanvasRenderingContext2D} context */
  static stripes(context, colour) {
    const tile = page.element("canvas", { width: 5, height: 5 });
    const pen = tile.getContext("2d");
    pen.fillStyle = colour;
    for (let i = 0; i < 5; i++) pen.fillRect(i, 4 - i, 1, 1);
    return context.createPattern(tile, "repeat");
  }
}
