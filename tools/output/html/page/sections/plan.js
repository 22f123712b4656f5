// What the simulator says: the plan, the joint effect of fixes, and the critical path.
import { button, fill, h, oneLine, panel, section } from "dom";
import { numeric, table } from "table";
import * as say from "words";

const FEW = 5;

/** @param {Outcome} outcome */
const rangeOf = ({ step_low_ns: low, step_high_ns: high }) =>
  `${say.time(low)} to ${say.time(high)}`;

/** @param {Run} run @param {number} untraced */
function ticks({ report, extras }, untraced) {
  const answer = h("p.joint", { role: "status" });
  let ticked = 0;
  function show() {
    const after = extras.after_fixes[ticked];
    fill(answer, !ticked ? "Tick findings to see the step after all of their fixes." : [
      "The step would take ", h("b", say.time(after.step_ns)),
      ` (${rangeOf(after)}), a change of ${say.change(after.step_ns / untraced - 1)}. ` +
      `Then bound by: ${after.bound}.`]);
  }
  /** @param {number} bit */
  function toggle(bit) {
    ticked ^= 1 << bit;
    show();
  }
  show();
  return [h("h3.after", "Try your own choice of fixes"),
    h("div.fixes", extras.fixes.map((finding, bit) => h("label",
      h("input", { type: "checkbox", onchange: () => toggle(bit) }),
      report.findings[finding].title))), answer];
}

/** @param {Run} run */
export function planPanel(run) {
  const { prediction } = run.report;
  if (!prediction || !prediction.plan.length) return null;
  const untraced = prediction.untraced_step_ns;
  return panel("Plan", `from a step of ${say.time(untraced)} without tracing`,
    table("Plan", prediction.plan, [
      { title: "Fix, in order", kind: "name", cell: (step) => oneLine(step.title) },
      numeric("Step after", (step) => step.step_ns, say.time),
      { title: "Range", cell: rangeOf },
      { title: "Then bound by", kind: "text", cell: (step) => step.bound },
    ]).element, ticks(run, untraced));
}

/** @param {Run} run @param {import("host").Follow} follow */
export function pathSection({ report: { prediction, critical_path: rows }, key }, follow) {
  if (!prediction || !prediction.reliable || !rows.length) return null;
  const sight = key.sights.find(({ why }) => why === "The critical path");
  const panels = ["cause", "kernel", "operator", "module"].map((by) => {
    const own = rows.filter((row) => row.by === by);
    const hint = by !== "cause" && "with the launches that the GPU waits for";
    return own.length && panel(`By ${by}`, hint, table(`Critical path by ${by}`, own, [
      { title: say.capital(by), kind: "name", cell: (row) => oneLine(row.name) },
      numeric("Share", (row) => row.share, say.share),
      numeric("On the path", (row) => row.critical_ns, say.time),
      numeric("Off the path", (row) => row.slack_ns, say.time),
    ], { first: FEW }).element);
  });
  return section("path", "Critical path",
    `Only this work sets the ${say.time(prediction.untraced_step_ns)} of an untraced step. ` +
    "Speeding up work that is off the path gains nothing.",
    h("div.halves", panels),
    h("p.hint.with-button",
      sight && button("Show it on the timeline", () => follow(sight, sight.why)),
      ` Simulated on ${say.counted(prediction.simulated_steps, "step")}. Of their ` +
      `${say.count(prediction.edges)} dependencies, ${say.count(prediction.inferred_edges)} ` +
      "are inferred from the times."));
}
