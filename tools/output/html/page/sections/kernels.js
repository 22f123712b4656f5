// The kernels by name: where each stands against the GPU's two ceilings, and the table of them
// all. A name opens to its launch shapes.
import { barChart, meter } from "bars";
import { button, facts, h, oneLine, panel, section, svg, swatch } from "dom";
import { tipped } from "frame";
import { kernelDetails, siteFact } from "kernel";
import { focusWords } from "phases";
import { percentAxis, plot } from "plots";
import { inside } from "stalls";
import { numeric, table } from "table";
import * as say from "words";

const MOST_BUBBLES = 300;
const RANKED = 12;

/** The lines are where the verdict changes: 80% of either peak, and under 60% of both.
 * @param {KernelGroup[]} measured @param {KernelGroup[]} ranked
 * @param {(kernel: KernelGroup) => void} open */
function roofline(measured, ranked, open) {
  const axis = percentAxis([0, 0.2, 0.4, 0.6, 0.8, 1]);
  const { element, x, y } =
    plot("Compute against memory throughput", 590, 330, axis, axis, { left: 54, bottom: 36 });
  element.append(
    ...[0.6, 0.8].map((at) => svg("path.limit", { d: `M${x(0)} ${y(at)}H${x(at)}V${y(0)}` })),
    svg("text", { x: x(0.01), y: y(0.955) }, "near the compute peak"),
    svg("text", { transform: `translate(${x(0.975)} ${y(0.78)}) rotate(90)` },
      "near the memory peak"),
    svg("text", { x: x(0.01), y: y(0.555) }, "far from both: latency"),
    svg("text", { x: x(0.5), y: 327, "text-anchor": "middle" }, "Memory throughput, of peak"),
    svg("text", { transform: `translate(10 ${y(0.5)}) rotate(-90)`, "text-anchor": "middle" },
      "Compute throughput, of peak"));
  /** @type {{cx: number, cy: number, text: string}[]} */
  const numbers = [];
  for (const kernel of measured.slice(0, MOST_BUBBLES)) {
    const [cx, cy] = [x(Math.min(1, kernel.memory_throughput || 0)),
      y(Math.min(1, kernel.sm_throughput || 0))];
    const r = Math.max(2.5, 20 * Math.sqrt(kernel.total_ns / measured[0].total_ns || 0));
    element.append(svg("circle.bubble",
      { cx, cy, r, fill: `var(--bound-${kernel.bound})`, onclick: () => open(kernel) },
      tipped(() => [h("b", kernel.short_name.slice(0, 200)), facts([
        ["Time", `${say.time(kernel.total_ns)}, ${kernel.bound}`],
        ["Compute", `${say.share(kernel.sm_throughput)} ${kernel.sm_unit || ""}`],
        ["Memory", `${say.share(kernel.memory_throughput)} ${kernel.memory_unit || ""}`]])])));
    if (ranked.includes(kernel) && numbers.every((at) => Math.hypot(at.cx - cx, at.cy - cy) > 13)) {
      numbers.push({ cx, cy, text: String(ranked.indexOf(kernel) + 1) });
    }
  }
  element.append(...numbers.map(({ cx, cy, text }) =>
    svg("text.tag", { x: cx, y: cy + 3.5, "text-anchor": "middle" }, text)));
  return element;
}

/** The columns that a name and a shape both have.
 * @template {Kernel | KernelGroup} T
 * @param {(row: T) => number} shareOf @param {number} largest @param {boolean} measured
 * @returns {(import("table").Column<T> | false)[]} */
function figures(shareOf, largest, measured) {
  const total = (/** @type {Kernel | KernelGroup} */ k) => ("own_ns" in k ? k.own_ns : k.total_ns);
  return [
    {
      title: "Share", by: shareOf, hint: "Of the steady kernel time",
      cell: (k) => meter(shareOf(k) / largest, say.share(shareOf(k)), `bound-${k.bound}`),
    },
    numeric("Total", total, say.time),
    numeric("Count", (k) => k.count, say.count),
    numeric("Mean", (k) => (k.count ? total(k) / k.count : null), say.time),
    {
      title: "Bound", kind: "text", by: (k) => k.bound,
      cell: (k) => [swatch(`bound-${k.bound}`, k.bound),
        k.basis && k.basis !== "measured" && h("span.hint", ` ${k.basis}`)],
    },
    measured && numeric("Compute", (k) => k.sm_throughput, say.share, "Of its peak"),
    measured && numeric("Memory", (k) => k.memory_throughput, say.share, "Of its peak"),
  ];
}

/** @param {Kernel | KernelGroup} kernel */
const isMeasured = (kernel) => kernel.sm_throughput !== null && kernel.memory_throughput !== null;

/** @param {Kernel[]} shapes @param {Run} run @param {(name: string) => unknown} find */
function shapeTable(shapes, run, find) {
  const shares = new Map(run.report.kernels.map((k, i) => [k, run.extras.kernels[i].share]));
  const shareOf = (/** @type {Kernel} */ kernel) => shares.get(kernel) || 0;
  const sizes = (/** @type {number[]} */ xyz) => (xyz[0] ? say.shape(xyz) : say.UNKNOWN);
  return table("Launch shapes", shapes, [
    { title: "Grid", by: (k) => k.grid[0] * k.grid[1] * k.grid[2], cell: (k) => sizes(k.grid) },
    { title: "Block", cell: (k) => sizes(k.block) },
    ...figures(shareOf, Math.max(...shapes.map(shareOf)), shapes.some(isMeasured)),
    numeric("Occupancy", (k) => k.occupancy.theoretical, say.share, "In theory"),
  ], { first: 5, details: (kernel) => kernelDetails(kernel, run, find) });
}

/** @param {KernelGroup} group @param {number} listed @param {(name: string) => unknown} find */
function groupFacts(group, listed, find) {
  return facts([
    ["Bound", [h("b", group.bound), group.basis && ` (${group.basis})`,
      ` for ${say.share(group.bound_share)} of its time`]],
    ["Samples", group.pooled_share !== null && group.pooled_share > 0 &&
      `For ${say.share(group.pooled_share)} of that time, the samples are of similar shapes.`],
    siteFact(group.sites),
    ["Full name", group.name !== group.short_name && h("code.long", group.name)],
    ["Shapes", listed < group.shapes &&
      `This page has ${say.count(listed)} of ${say.count(group.shapes)}; --format json has all.`],
    ["", button("Find on the timeline", () => find(group.short_name))],
  ]);
}

/** @param {Split} times */
function familyLine(times) {
  const whole = Object.values(times).reduce((sum, ns) => sum + ns, 0);
  const large = Object.entries(times).filter(([, ns]) => ns >= whole / 100 && ns > 0)
    .sort((a, b) => b[1] - a[1]);
  return large.length > 1 && h("p.families", h("b", "By family: "),
    large.map(([family, ns]) => `${family} ${say.share(ns / whole)}`).join(", "));
}

/** @param {Run} run @param {(name: string) => unknown} find */
export function kernelsSection(run, find) {
  const { report: { kernels, kernel_groups: groups }, extras } = run;
  const shareOf = (/** @type {KernelGroup} */ group) => group.share || 0;
  const measured = groups.filter(isMeasured);
  const ranked = [...groups].sort((a, b) => b.steady_ns - a.steady_ns).slice(0, RANKED);
  /** @type {Map<KernelGroup, (kernel: Kernel) => void>} */
  const shapeRevealers = new Map();

  /** @param {KernelGroup} group */
  function details(group) {
    const shapes = kernels.filter((kernel) => kernel.name === group.name);
    if (group.shapes === 1 && shapes.length) {
      return h("div.flow", kernelDetails(shapes[0], run, find), inside(group));
    }
    const inner = shapeTable(shapes, run, find);
    shapeRevealers.set(group, inner.reveal);
    return h("div.flow", groupFacts(group, shapes.length, find), inside(group),
      shapes.length && inner.element);
  }

  const list = table("Kernels", groups, [
    { title: "Kernel", kind: "name", by: (k) => k.short_name, cell: (k) => oneLine(k.short_name) },
    { title: "Family", kind: "text", by: (k) => k.family, cell: (k) => k.family },
    numeric("Shapes", (k) => k.shapes, say.count),
    ...figures(shareOf, shareOf(ranked[0]), measured.length > 0),
  ], { details, open: groups[0] });

  const top = barChart(ranked.map((group, i) => ({
    name: h("button", { onclick: () => list.reveal(group) },
      oneLine(`${String(i + 1).padStart(2, "\u2007")}  ${group.short_name}`)),
    parts: [[group.steady_ns, `bound-${group.bound}`]], text: say.share(shareOf(group)),
  })));
  const bounds = [...new Set(ranked.map((group) => group.bound))];
  return {
    /** @param {Kernel} kernel */
    reveal(kernel) {
      const group = groups.find(({ name }) => name === kernel.name);
      if (!group) return;
      list.reveal(group);
      const revealShape = shapeRevealers.get(group);
      if (revealShape) revealShape(kernel);
    },
    element: section("kernels", "Kernels",
      `${say.count(extras.kernel_names)}, by name, in ` +
        `${say.counted(extras.kernel_rows, "launch shape")}.` +
        (groups.length < extras.kernel_names ? ` This page has the ${say.count(groups.length)} ` +
          "with most time; --format json has all." : ""),
      familyLine(extras.family_ns),
      measured.length ? h("div.halves",
        panel("Use of the peaks", "area shows time", roofline(measured, ranked, list.reveal)),
        panel("Most time", `share of kernel time ${focusWords(run)}`, top,
          h("div.legend", bounds.map((bound) => swatch(`bound-${bound}`, bound)))))
        : h("p.hint", (kernels.some(isMeasured) ? "Too few kernels have" : "No kernel has") +
          " counter samples, so there is no chart of throughput. " +
          "Record with gpuprobe run; gpuprobe doctor checks that the counters work."),
      panel("All kernels",
        `Share is of kernel time ${focusWords(run)}; Total, Count and Mean are of the whole run`,
        list.element)),
  };
}
