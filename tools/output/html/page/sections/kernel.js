// One kernel in full: why it has its bound, its durations, and what would change its occupancy.
import { barChart } from "bars";
import { button, callSite, facts, h, svg } from "dom";
import { figure, histogram, percentAxis, plot } from "plots";
import { trafficWords } from "stalls";
import * as say from "words";

const UNITS = [
  ...["Tensor", "FP32", "FP64", "Issue"].map((name) => [name, "bound-compute"]),
  ...["DRAM", "L2", "L1", "Shared"].map((name) => [name, "bound-memory-bandwidth"]),
].map(([name, tone]) => ({ name, tone, key: name.toLowerCase() }));

/** @param {Curve} curve @param {Kernel} kernel @param {string} spillWarning */
function whatIf({ resource, present, last, steps, better }, { occupancy, bound }, spillWarning) {
  if (!steps.length) return null;
  const inBytes = resource === "shared memory";
  const words = inBytes ? say.size : say.count;
  const amount = (/** @type {number} */ value) =>
    `${words(value)}${inBytes ? "" : resource === "registers" ? " registers" : " threads"}`;
  const { element, x, y } = plot(`Occupancy by ${resource}`, 260, 120,
    { from: 0, to: Math.max(last, present), ticks: [0, Math.ceil(last / 2), last], words },
    percentAxis([0, 0.5, 1]));
  const d = steps.map(([value, part], i) =>
    (i ? `H${x(value)}V${y(part)}` : `M${x(value)} ${y(part)}`)).join("");
  element.append(svg("path.curve", { d: `${d}H${x(last)}` }),
    svg("circle", { cx: x(present), cy: y(occupancy.theoretical || 0), r: 4, fill: "var(--ink)" }));
  if (better) {
    element.append(svg("circle.hollow", { cx: x(better[0]), cy: y(better[1]), r: 3.5 }));
  }
  return figure(`Occupancy by ${resource}`, element, `● Now ${amount(present)}. ` + (better
    ? `○ ${amount(better[0])} would give ${say.share(better[1])}` +
      `${resource === "registers" && bound === "latency" ? `, but ${spillWarning}` : ""}.`
    : "No gain from this alone."));
}

/** @param {Kernel} kernel */
function units({ metrics, samples, error, pooled_share: pooled }) {
  const known = UNITS.filter(({ key }) => metrics[key] !== null);
  return known.length && figure("Use of each unit", barChart(known.map(({ key, name, tone }) => ({
    name, text: say.share(metrics[key]), parts: [[metrics[key] || 0, tone]],
  })), 1), `From ${say.counted(samples, "sample")}` +
    (error === null ? "" : `, ±${Math.round(100 * error)} points`) +
    (pooled ? `. For ${say.share(pooled)} of its time, the samples are of similar shapes.` : ""));
}

/** @param {Kernel} kernel @param {Extras} extras */
function occupancyWords({ occupancy: fit, bound }, { flags }) {
  return fit.theoretical !== null && [
    h("b", `${say.share(fit.theoretical)} in theory, limited by ${fit.limiter}`),
    fit.achieved !== null && `; ${say.share(fit.achieved)} achieved`,
    `. ${say.counted(fit.blocks_per_sm || 0, "block")} on each SM`,
    fit.waves !== null && `, ${fit.waves.toFixed(2)} waves`,
    fit.flags.length && `; ${fit.flags.map((flag) => flags[flag]).join(", ")}`, ".",
    bound !== "latency" && bound !== "unknown" && " More occupancy helps only if latency-bound.",
  ];
}

/** @param {SiteShare[]} sites
 * @returns {[string, import("dom").Child | import("dom").Child[]]} */
export function siteFact(sites) {
  if (sites.length < 2) return ["Call site", sites.length && callSite(sites[0].site)];
  return ["Call sites",
    sites.map(({ site, share }) => h("div", `${say.share(share)} `, callSite(site)))];
}

/** @param {Kernel} kernel @param {Run} run @param {(name: string) => unknown} find */
export function kernelDetails(kernel, { report, extras }, find) {
  const { histogram: bins, curves: place } = extras.kernels[report.kernels.indexOf(kernel)];
  const curves = place === null ? [] : extras.curves[place];
  const { basis, clue, note } = kernel;
  return h("div.flow",
    h("div.beside",
      facts([
        ["Bound", [h("b", kernel.bound),
          basis && ` (${basis}${kernel.borderline ? ", borderline" : ""})`,
          kernel.sm_unit && `: ${kernel.sm_unit} at ${say.share(kernel.sm_throughput)} of peak, ` +
            `${kernel.memory_unit} at ${say.share(kernel.memory_throughput)}`,
          clue && `; ${clue}`, note && `; ${note}`]],
        ["Advice", kernel.advice],
        ["Traffic", trafficWords(kernel.traffic)],
        ["Occupancy", occupancyWords(kernel, extras)],
        ["Launch", kernel.block[0] && `grid ${say.shape(kernel.grid)}, block ` +
          `${say.shape(kernel.block)}, ${kernel.registers} registers, ` +
          `${say.size(kernel.shared_bytes)} shared` +
          (kernel.local_bytes ? `, ${say.size(kernel.local_bytes)} local a thread` : "")],
        ["Starts early", kernel.early_ns > 0 &&
          `It waits ${say.time(kernel.early_ns / kernel.count)} per launch for the kernel before ` +
          "it. That is in its durations, but not in its total or its share."],
        siteFact(kernel.sites),
        ["Full name", kernel.name !== kernel.short_name && h("code.long", kernel.name)],
        ["", button("Find on the timeline", () => find(kernel.short_name))],
      ]),
      units(kernel)),
    h("div.charts", histogram(kernel, bins, `bound-${kernel.bound}`),
      curves.map((curve) => whatIf(curve, kernel, extras.spill_warning))));
}
