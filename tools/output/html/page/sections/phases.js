// The phases of a job, each with its step, its split and its verdict.
import { slicesOf, stack } from "bars";
import { h, oneLine } from "dom";
import { numeric, table } from "table";
import * as say from "words";

/** @param {Phase} phase */
const recurs = ({ kind }) => !["startup", "warmup", "other"].includes(kind);

/** @param {Report} report */
export const hasSeveralPhases = ({ phases }) => phases.filter(recurs).length > 1;

/** The part of the run that the page's shares are of.
 * @param {Pick<Run, "report" | "extras">} run */
export const focusWords = ({ report, extras }) =>
  hasSeveralPhases(report) ? `in ${extras.phase}` : "in the steady state";

/** What a step is, in the terms of the user.
 * @param {Phase} phase */
function stepWords({ steps, requests }) {
  const { site, batches } = steps || {};
  return [
    requests && `${say.counted(requests.count, "request")} of ${say.time(requests.median_ns)}`,
    batches && batches > 1 && `${batches} batches a step`,
    steps && steps.source === "range" ? `range "${steps.name}"` : site && site.text,
  ].filter(Boolean).join(", ");
}

/** @param {Run} run */
export function phasesPanel({ report, extras }) {
  return report.phases.length > 1 && h("div.panel", { id: "phases" },
    h("h3", "Phases",
      h("span.hint", `this page shows ${extras.phase}; --phase NAME shows another`)),
    table("Phases", report.phases, [
      { title: "Phase", kind: "text", cell: ({ name }) => name },
      numeric("Time", (phase) => phase.span_ns, say.time),
      numeric("Steps", ({ steps }) => steps && steps.count, say.count),
      numeric("Median step", ({ steps }) => steps && steps.median_ns, say.time),
      {
        title: "Where the time went", kind: "text",
        cell: (phase) => recurs(phase) || phase.main
          ? stack(slicesOf(phase.split_ns, extras.parts)) : "",
      },
      {
        title: "Verdict", kind: "text",
        cell: (phase) => recurs(phase) || phase.main ? say.verdict(phase.verdict.class)[0] : "",
      },
      { title: "Step", kind: "name", cell: (phase) => oneLine(stepWords(phase)) },
    ]).element);
}
