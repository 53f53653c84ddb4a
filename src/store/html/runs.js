// How the store's pages show a run, a value and a change.
"use strict";

const storedRuns = (() => {
  const { element } = page;
  const when = (run) => run.time.slice(0, 19).replace("T", " ");
  const labelsOf = (run) => Object.entries(run.labels).map((pair) => pair.join("=")).join("  ");

  // The commit, as git shortens it; empty when the run has none.
  function commitOf({ labels: { commit = "" } }) {
    return /^[0-9a-f]{12,}$/.test(commit) ? commit.slice(0, 8) : commit;
  }

  // The run's commit, else its time. `commitUrl` is that of --commit-url.
  function link(run, commitUrl) {
    const text = commitOf(run) || when(run).slice(0, 16);
    if (!commitUrl || !run.labels.commit) return element("span", { className: "commit" }, text);
    const commit = encodeURIComponent(run.labels.commit.toWellFormed?.() ?? run.labels.commit);
    const href = commitUrl.includes("{commit}")
      ? commitUrl.replaceAll("{commit}", commit)
      : commitUrl + (/[/=]$/.test(commitUrl) ? "" : "/") + commit;
    return element("a", { className: "commit", href, rel: "noreferrer" }, text);
  }

  // A function that writes values of a unit, as unit_write_json() describes it.
  function formatter({ dimension, scale, rate }) {
    return (value) => {
      const scaled = value * scale;
      const isTiny = scaled !== 0 && Math.abs(scaled) < 0.1 && dimension === "count";
      const text = isTiny ? scaled.toPrecision(2) : page.format(scaled, dimension);
      return text + (rate && value ? "/s" : "");
    };
  }

  function changeText(from, to) {
    if (from === 0) return "from 0";
    const percent = (100 * (to - from)) / Math.abs(from);
    const digits = Math.abs(percent) < 0.1 ? percent.toPrecision(1) : percent.toFixed(1);
    return `${percent > 0 ? "+" : ""}${digits}%`;
  }

  // The class of page.css that colours a change. `better` is "lower" or "higher".
  const changeClass = (from, to, better) => (to > from === (better === "lower") ? "more" : "less");

  function change(from, to, better) {
    if (from === null || to === null || to === from) return "";
    return element("span", { className: changeClass(from, to, better) }, changeText(from, to));
  }

  // Buttons for each {text: value}, of which that of `value` is pressed.
  function choices(options, value, choose) {
    const buttons = Object.entries(options).map(([text, own]) => {
      const button = element("button", { ariaPressed: own === value }, text);
      button.onclick = () => {
        page.press(button);
        choose(own);
      };
      return button;
    });
    return element("span", { className: "choices" }, ...buttons);
  }

  const count = (number, noun) =>
    `${number.toLocaleString("en-US")} ${noun}${number === 1 ? "" : "s"}`;

  return {
    when, labelsOf, commitOf, link, formatter, changeText, changeClass, change, choices, count,
  };
})();
