// What the page says in words: totals, what is filtered or folded, and the flags for a selection.
"use strict";

const words = {
  FOLDED: "Small calls that were left out to keep the page fast",

  // A word for a shell.
  quote: (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`),

  // A time as --since takes it, to the nanosecond.
  offset(time) {
    const fraction = String(time % 1e9).padStart(9, "0");
    return `+${`${Math.floor(time / 1e9)}.${fraction}`.replace(/\.?0*$/, "")}s`;
  },

  /** @param {Stretch} stretch */
  stretch: ([from, to]) =>
    `${words.offset(from)} to ${words.offset(to)} (${page.format(to - from, "time")})`,

  ratio(value, base) {
    if (base === 0) return value === 0 ? "" : "new";
    return (value > base ? "+" : "") + page.percent(value - base, Math.abs(base));
  },

  /** @param {Measure} measure */
  change(measure, value, base) {
    if (value === base) return "unchanged";
    if (base === 0) return "new";
    const ratio = words.ratio(value, base);
    return `${measure.formatChange(value - base)} (${ratio}) from ${measure.format(base)}`;
  },

  /** @param {Frame} frame */
  ofFrame({ measure, value, flat, base }) {
    const facts = [`${measure.format(value)} (${measure.share(value)})`];
    if (flat) facts.push(`${measure.format(flat)} flat`);
    if (measure.base) facts.push(words.change(measure, value, base));
    return facts.join(" · ");
  },

  /** @param {Measure} measure */
  ofFunction(measure, id) {
    if (id === FOLDED) return words.FOLDED;
    const fact = (key) => {
      const value = measure.functions[key][id];
      const beside = measure.base
        ? words.change(measure, value, measure.baseFunctions[key][id])
        : measure.share(value);
      return `${measure.format(value)} ${key}, ${beside}`;
    };
    return `${fact("flat")} · ${fact("cum")}`;
  },

  /** @param {PageData} data @param {Measure} measure */
  totals(data, measure) {
    const { total, shown, type } = measure;
    const facts = [`${measure.format(total)} ${type.name}${measure.isNarrowed ? " selected" : ""}`];
    if (shown !== total) facts.push(`${measure.format(shown)} shown (${measure.share(shown)})`);
    if (measure.base) {
      facts.push(words.change(measure, measure.value.cum[0], measure.base.cum[0]));
      return facts.join(" · ");
    }
    if (data.duration > 0) facts.push(`recorded for ${page.format(data.duration, "time")}`);
    if (data.time) facts.push(data.time.replace("T", " ").replace("Z", " UTC"));
    return facts.join(" · ");
  },

  /** @param {PageData} data @param {Measure} measure @param {Search} search */
  matches(data, measure, search) {
    if (!search) return "";
    let sum = 0;
    for (const node of search.nodes) sum += measure.value.cum[node];
    const bound = data.foldedCount > 0 ? "at least " : "";
    return `${bound}${measure.format(sum)} matched (${measure.share(sum)})`;
  },

  // Each way in which the numbers are less than, or other than, what a reader would assume.
  /** @param {PageData} data @param {Measure} measure @param {View} view */
  caveats(data, measure, view) {
    const { samples, type } = measure;
    const caveats = [];
    if (data.warningCount > 0) {
      const warnings = data.warningCount === 1 ? "a warning" : `${data.warningCount} warnings`;
      caveats.push(
        `profctl gave ${warnings} while it wrote this page, so samples, names or source may ` +
          "be missing or out of date. Write the page again to read why.",
      );
    }
    if (data.foldedCount > 0) {
      const exact = measure.isNarrowed
        ? "Totals are exact; in a selection, the table's rows, callers and lines are lower bounds."
        : "Totals and the table's rows are exact; callers and lines are lower bounds.";
      const count = page.format(data.foldedCount);
      caveats.push(
        `The ${count} smallest nodes are drawn as “(folded)”, and functions that are only there ` +
          `may be missing. ${exact} For all of one part, write a page with --focus.`,
      );
    }
    if (view.stretch && !samples.hasTimes) {
      caveats.push(`${type.name} has no times, so it is shown for the whole run.`);
    } else if (view.stretch && samples.untimedCount > 0) {
      caveats.push(`Some samples of ${type.name} have no time, so the selection leaves them out.`);
    }
    return caveats;
  },

  // The flags that give `report` the same selection, or "" when there are none that do.
  /** @param {PageData} data @param {Labels} labels @param {Measure} measure @param {View} view */
  flags(data, labels, measure, view) {
    if (!measure.isNarrowed || measure.base || (measure.stretch && !data.hasOneStart)) return "";
    const flags = ["--sample-type", measure.type.name];
    for (const [key, ids] of labels.byKey(view.where)) {
      const values = ids.map((id) => labels.pairs[id].value);
      const pattern = `~^(${values.map(escapeRegex).join("|")})$`;
      flags.push("--where", `${key}=${/,|^~/.test(values.join("")) ? pattern : values.join(",")}`);
    }
    const [since, until] = measure.stretch?.map(words.offset) ?? [];
    if (since) flags.push("--since", since, "--until", until);
    return flags.map(words.quote).join(" ");
  },
};
