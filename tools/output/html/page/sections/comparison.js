// Two runs side by side.
import { headline } from "answer";
import { diverging, legend, slicesOf, stack, sumOf } from "bars";
import { jsonOf } from "blobs";
import { facts, h, oneLine, panel, section, swatch } from "dom";
import { findingCard } from "findings";
import { numeric, table } from "table";
import * as say from "words";

/** @param {string} judgement */
const toneOf = (judgement) =>
  judgement === "faster" ? "good" : judgement === "slower" ? "bad" : "bound-unknown";

/** @param {Diff} diff @param {DiffExtras} extras */
function outcome({ overall, root_cause: cause, gate, caveats, before, after }, { measure }) {
  const { judgement } = overall;
  const words = judgement === "noise" ? "No significant change"
    : judgement === "unknown" ? "Too few repeats to judge" : say.capital(judgement);
  return h("section", { id: "answer", "data-title": "Answer" },
    h("p.context", oneLine(`${before.name}  →  ${after.name}`)),
    h("div.verdict", { style: `--tone:var(--${toneOf(judgement)})` },
      h("div", h("h1", `${words}: ${say.change(overall.change)} in the ${measure}`)),
      h("p", cause.change)),
    gate && h(gate.passed ? "p.all-clear" : "p.notice",
      h("b", `The gate of ${say.share(gate.limit)} ` +
        `${gate.passed ? "passed" : gate.judged ? "failed" : "cannot judge"}. `),
      gate.reason),
    caveats.map((caveat) => h("p.notice", caveat)),
    panel("What changed", null,
      facts([["Was", cause.symptom], ["Evidence", cause.evidence], ["Change", cause.source],
        ["Now", cause.now]])));
}

/** @param {Diff} diff @param {DiffExtras} extras */
function sides({ before, after, overall, root_cause: cause }, { parts, measure }) {
  const full = Math.max(...[before, after].map((side) => sumOf(slicesOf(side.split_ns, parts))));

  /** @param {string} title @param {Side} side @param {Maybe} ns @param {string[]} own */
  function column(title, side, ns, own) {
    const slices = slicesOf(side.split_ns, parts);
    const about = [side.name, side.labels, side.commit].filter(Boolean).join(" · ");
    return h("div.side",
      panel(title, oneLine(about),
        h("p.figure", h("b", say.time(ns)), measure,
          side.steps.count && `, of ${say.count(side.steps.count)}`),
        slices.length && [stack(slices, full), legend(slices)],
        headline(side.verdict.class, side.verdict, "h4")),
      side.findings.map((finding) => findingCard(finding,
        { tag: own.includes(finding.id) && (side === before ? "fixed" : "new") })),
      !side.findings.length && h("p.all-clear", h("b", "No findings.")));
  }

  return section("sides", "Side by side", "The bars share one scale.", h("div.halves",
    column("Before", before, overall.before_ns, cause.gone),
    column("After", after, overall.after_ns, cause.appeared)));
}

/** @template {Change} T @param {T[]} rows @returns {import("table").Column<T>[]} */
function changeColumns(rows) {
  const difference = (/** @type {T} */ row) => (row.after_ns || 0) - (row.before_ns || 0);
  const most = Math.max(...rows.map((row) => Math.abs(difference(row))));
  return [
    numeric("Before", (row) => row.before_ns || null, say.time),
    numeric("After", (row) => row.after_ns || null, say.time),
    {
      title: "Difference", by: difference,
      cell: (row) => diverging(difference(row) / most,
        (difference(row) < 0 ? "−" : "+") + say.time(Math.abs(difference(row))),
        toneOf(row.judgement)),
    },
    numeric("Change", (row) => row.change, say.change),
    {
      title: "Result", kind: "text", by: (row) => row.judgement,
      cell: (row) => !row.before_ns ? "new" : !row.after_ns ? "gone"
        : row.judgement === "unknown" ? "too few" : row.judgement,
    },
  ];
}

/** @param {number} shown @param {number} all */
const cut = (shown, all) => shown < all
  ? ` This page has ${say.count(shown)} of ${say.count(all)}; --format json has all.` : "";

/** @param {Diff} diff @param {DiffExtras} extras */
function kernels({ kernels: rows, overall }, extras) {
  /** @param {KernelSide} side */
  const bound = (side) => side ? swatch(`bound-${side.bound}`, side.bound) : say.UNKNOWN;
  /** @param {KernelSide} side */
  const launches = (side) => say.count(side ? side.launches : 0);
  return section("kernels", "Kernels",
    `Time on each GPU${overall.measure === "step" ? " in each step" : ""}, the largest change ` +
      `first.${cut(rows.length, extras.kernel_rows)}`,
    h("div.panel", table("Kernels", rows, [
      {
        title: "Kernel", kind: "name", by: (row) => row.short_name,
        cell: (row) => oneLine(row.short_name),
      },
      {
        title: "Bound", kind: "text",
        cell: ({ before, after }) => before && after && before.bound !== after.bound
          ? [bound(before), " → ", bound(after)] : bound(after || before),
      },
      { title: "Launches", cell: (row) => `${launches(row.before)} → ${launches(row.after)}` },
      ...changeColumns(rows),
    ]).element));
}

/** @param {Diff} diff @param {DiffExtras} extras */
function regions({ regions: rows }, extras) {
  return section("regions", "Regions",
    `Mean time per call, in the steady state.${cut(rows.length, extras.region_rows)}`,
    h("div.panel", table("Regions", rows, [
      { title: "Region", kind: "name", by: (row) => row.path, cell: (row) => oneLine(row.path) },
      ...changeColumns(rows),
    ]).element));
}

/** @param {Diff} diff @param {DiffExtras} extras */
function sources({ operators, modules, overall }, extras) {
  return section("sources", "Operators and modules",
    `Time on each GPU${overall.measure === "step" ? " in each step" : ""}, the largest change ` +
      "first.",
    operators.length && panel("Operators", cut(operators.length, extras.operator_rows),
      table("Operators", operators, [
        {
          title: "Operator", kind: "name", by: (row) => row.name, cell: (row) => oneLine(row.name),
        },
        { title: "Pass", kind: "text", by: (row) => row.pass, cell: (row) => row.pass },
        ...changeColumns(operators),
      ]).element),
    modules.length && panel("Modules", cut(modules.length, extras.module_rows),
      table("Modules", modules, [
        { title: "Module", kind: "name", by: (row) => row.path, cell: (row) => oneLine(row.path) },
        { title: "Class", kind: "text", by: (row) => row.class, cell: (row) => oneLine(row.class) },
        ...changeColumns(modules),
      ]).element));
}

/** @param {Diff} diff */
function phases({ phases: rows }) {
  return section("phases", "Phases", "The step time of each phase.",
    h("div.panel", table("Phases", rows, [
      { title: "Phase", kind: "name", cell: (row) => row.name }, ...changeColumns(rows),
    ]).element));
}

export async function show() {
  /** @type {[Diff, DiffExtras]} */
  const [diff, extras] = await Promise.all([jsonOf("diff"), jsonOf("extras")]);
  return {
    title: "Comparison",
    sections: [outcome(diff, extras), sides(diff, extras),
      diff.phases.length > 1 ? phases(diff) : null,
      diff.operators.length || diff.modules.length ? sources(diff, extras) : null,
      diff.kernels.length ? kernels(diff, extras) : null,
      diff.regions.length ? regions(diff, extras) : null],
  };
}
