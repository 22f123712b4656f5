// What the host did to the GPU: gaps, slow steps, calls and copies.
import { h, oneLine, panel, section, swatch } from "dom";
import { focusWords } from "phases";
import { numeric, table } from "table";
import * as say from "words";

const FEW = 5;

/** @typedef {(example: Example, title: string) => unknown} Follow */

/** @param {Site} site */
const siteOf = (site) => (site ? h("code", oneLine(site.text)) : say.UNKNOWN);

/** @param {Run} run @param {Follow} follow */
function idlePanels({ report, extras }, follow) {
  const { gaps, idle_sites: sites, steps, processes } = report;
  const focus = focusWords({ report, extras });
  const cause = (/** @type {string} */ part) => swatch(`part-${part}`, extras.parts[part]);

  /** @param {string} title @returns {import("table").Column<Who & {start_ns: number,
   *   duration_ns: number}>} */
  const at = (title) => ({
    title: "At", kind: "text", by: (row) => row.start_ns,
    cell: (row) => h("button.link", {
      onclick: () => follow({ ...row, time_ns: row.start_ns, within_ns: row.duration_ns }, title),
    }, say.moment(row.start_ns, 1e6), processes.length > 1 && `, ${say.who(row)}`),
  });

  /** @param {Split} excess */
  function difference(excess) {
    const [[part, ns]] = Object.entries(excess).sort((a, b) => b[1] - a[1]);
    return ns && swatch(`part-${part}`, `${say.time(ns)} more of ${extras.parts[part]}`);
  }

  return [
    sites.length && panel("Idle time by call site", focus, table("Idle time by call site",
      [...sites].sort((a, b) => b.idle_ns - a.idle_ns), [
        { title: "Call site", kind: "name", cell: (row) => siteOf(row.site) },
        { title: "Mostly", kind: "text", cell: (row) => cause(row.cause) },
        numeric("Idle", (row) => row.idle_ns, say.time),
      ], { first: FEW }).element),
    gaps.length && panel("The longest gaps", focus, table("The longest gaps", gaps, [
      at("A long gap"),
      { title: "Cause", kind: "text", cell: (gap) => cause(gap.cause) },
      { title: "Call site", kind: "name", cell: (gap) => siteOf(gap.site) },
      numeric("Gap", (gap) => gap.duration_ns, say.time),
    ], { first: FEW }).element),
    steps && panel("The slowest steps", `the median is ${say.time(steps.median_ns)}`,
      table("The slowest steps", steps.slowest, [
        at("A slow step"),
        { title: "What was different", kind: "name", cell: (step) => difference(step.excess_ns) },
        numeric("Step", (step) => step.number, say.count),
        numeric("Time", (step) => step.duration_ns, say.time),
      ]).element),
  ];
}

/** @param {Run} run @param {Follow} follow */
export function hostSection(run, follow) {
  const { calls, copies } = run.report;
  const panels = [
    ...idlePanels(run, follow),
    calls.length && panel("CUDA calls", null, table("CUDA calls", calls, [
      {
        title: "Call", kind: "name", by: (call) => call.name,
        cell: (call) => oneLine(call.name + (call.failures ? ` (${call.failures} failed)` : "")),
      },
      numeric("Total", (call) => call.total_ns, say.time),
      numeric("Count", (call) => call.count, say.count),
      numeric("Mean", (call) => call.mean_ns, say.time),
      numeric("Max", (call) => call.max_ns, say.time),
    ], { first: FEW }).element),
    copies.length && panel("Copies and fills", null, table("Copies and fills", copies, [
      { title: "Kind", kind: "name", cell: (copy) => [copy.kind, copy.pageable && ", pageable"] },
      numeric("Total", (copy) => copy.total_ns, say.time),
      numeric("Count", (copy) => copy.count, say.count),
      numeric("Size", (copy) => copy.bytes || null, say.size),
      numeric("Rate", (copy) => copy.total_ns && copy.bytes
        ? copy.bytes * 1e9 / copy.total_ns : null,
      (rate) => (rate === null ? say.UNKNOWN : `${say.size(rate)}/s`)),
    ]).element),
  ];
  if (!panels.some(Boolean)) return null;
  return section("host", "Gaps and calls", null, h("div.halves", panels));
}
