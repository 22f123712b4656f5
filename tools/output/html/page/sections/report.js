// The report on one run.
import { answer } from "answer";
import { jsonOf } from "blobs";
import { hostSection } from "host";
import { kernelsSection } from "kernels";
import { memorySection } from "memory";
import { pathSection } from "plan";
import { ranksSection } from "ranks";
import { regionsSection } from "regions";
import { runSection } from "run";
import { sourcesSection } from "sources";
import { Timeline } from "timeline";

/** The command without its folders, which say least.
 * @param {Report} report */
function commandOf({ processes: [{ meta }] }) {
  return (meta.command || "").slice(0, 1000).replace(/(^| )\.*\/\S*\//g, "$1");
}

/** @param {Run} run */
function filesOf({ report: { processes }, extras: { file } }) {
  return processes.length > 1 ? `${file} (${processes.length} processes)` : file;
}

export async function show() {
  const [report, extras, key, flame] =
    await Promise.all(["report", "extras", "timeline", "flame"].map(jsonOf));
  /** @type {Run} */
  const run = { report, extras, key };
  const timeline = await Timeline.open(run);
  const [follow, find] = [timeline.follow.bind(timeline), timeline.find.bind(timeline)];
  const kernels = run.report.kernels.length ? kernelsSection(run, find) : null;
  const memory = run.report.devices.length ? memorySection(run) : null;
  if (kernels) timeline.onKernel = kernels.reveal;
  if (memory) (timeline.onScene = memory.show)(timeline.scene);
  return {
    title: commandOf(report) || filesOf(run),
    sections: [
      answer(run, follow), run.report.trust.events ? timeline.element : null,
      pathSection(run, follow),
      sourcesSection(run, flame, follow), kernels && kernels.element, regionsSection(run, find),
      ranksSection(run, (who) => timeline.show(who), find), hostSection(run, follow),
      memory && memory.element, runSection(run),
    ],
  };
}
