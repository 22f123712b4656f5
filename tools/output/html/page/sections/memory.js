// The memory of the process that the timeline shows.
import { meter } from "bars";
import { fill, h, oneLine, panel, section, svg, swatch } from "dom";
import { ticksOf } from "paint";
import { levelsAt, timeAt } from "pixels";
import { plot } from "plots";
import { highestIn } from "rows";
import { numeric, table } from "table";
import { tensorPanels } from "tensors";
import * as say from "words";

const POINTS = 520;

// Each lane's colour and name.
/** @type {Record<string, [string, string]>} */
const OF_PROCESS = { used: ["level-area", "the whole GPU"], allocated: ["accent", "this process"] };
/** @type {typeof OF_PROCESS} */
const OF_TENSORS = {
  used: ["level-mean", "the whole GPU"], reserved: ["level-area", "reserved by PyTorch"],
  tensors: ["accent", "allocated to tensors"],
};

const styleOf = (/** @type {Device["memory"]} */ memory) =>
  memory.tensors ? OF_TENSORS : OF_PROCESS;

/** @param {TimelineKey} key @param {import("lanes").Lane[]} lanes @param {Device} device
 * @param {Maybe} capacity @param {{ bytes: number, time: number }} peak */
function chart(key, lanes, { memory }, capacity, peak) {
  const view = { from: key.from, to: key.to, width: POINTS, blind: [key] };
  const ticks = ticksOf(view, 70);
  const top = Math.max(capacity || 0, highestIn(lanes), 1);
  const { element, x, y } = plot("Memory over time", 590, 200,
    { ...view, ticks: [], words: String },
    { from: 0, to: top, ticks: [0, top / 2, top], words: say.size }, { left: 56 });
  element.append(...ticks.map(({ time, text }) =>
    svg("text", { x: x(time), y: 196, "text-anchor": "middle" }, text)));
  for (const lane of lanes) {
    const levels = levelsAt(key, lane, view);
    const at = (/** @type {number} */ i) => x(timeAt(view, i)).toFixed(1);
    const read = (/** @type {number} */ i) => levels[i] >= 0;
    const d = [...levels].map((level, i) => !read(i) ? ""
      : `${read(i - 1) ? "" : `M${at(i)} ${y(0)}`}V${y(level).toFixed(1)}H${at(i + 1)}` +
        (read(i + 1) ? "" : `V${y(0)}z`)).join("");
    const [tone] = styleOf(memory)[lane.kind];
    element.append(svg("path", { d, fill: `var(--${tone})` }));
  }
  if (capacity) {
    element.append(svg("path.limit", { d: `M${x(key.from)} ${y(capacity)}H${x(key.to)}` }),
      svg("text", { x: x(key.from) + 4, y: y(capacity) + 13 }, "capacity"));
  }
  if (peak.bytes) {
    element.append(svg("circle", { cx: x(Math.max(key.from, peak.time)), cy: y(peak.bytes),
      r: 3.5, fill: "var(--ink)", stroke: "var(--surface)" }));
  }
  return element;
}

/** @param {Device["memory"]} memory */
function holders({ at_peak: rows, peak_bytes: peak }) {
  return table("Live at the peak", rows, [
    { title: "Allocated at", kind: "name", cell: ({ site }) => site ? h("code", oneLine(site.text))
      : h("span.hint", "not recorded") },
    rows.some((row) => row.region) &&
      { title: "Range", kind: "text", cell: (row) => oneLine(row.region || "") },
    numeric("Blocks", (row) => row.count, say.count),
    { title: "Size", by: (r) => r.bytes, cell: (r) => meter(r.bytes / peak, say.size(r.bytes)) },
  ], { first: 6 }).element;
}

/** @param {Run} run @param {import("scene").Scene} scene @param {Device} device */
function ofDevice({ report, extras, key }, scene, device) {
  const { memory } = device;
  const extra = extras.devices[report.devices.indexOf(device)];
  const lanes = Object.keys(styleOf(memory)).flatMap((kind) =>
    scene.lanes.filter((lane) => lane.kind === kind && lane.device === device.id));
  const capacity = memory.capacity_bytes || extra.memory_bytes;
  const name = `GPU ${device.id}${report.processes.length > 1 ? ` of ${say.who(device)}` : ""}`;
  if (!lanes.length) {
    return h("p.hint",
      `The trace has no allocations or readings for ${name}; gpuprobe run records them.`);
  }
  const growth = memory.growth_bytes_per_step;
  const { tensors } = memory;
  const peak = tensors && tensors.at_peak
    ? { bytes: tensors.at_peak.allocated_bytes, time: tensors.at_peak.time_ns }
    : { bytes: memory.peak_bytes, time: extra.peak_ns };
  const overTime = panel(name, peak.bytes && `peak ${say.size(peak.bytes)}` +
    (capacity ? ` of ${say.size(capacity)} (${say.share(peak.bytes / capacity)})` : "") +
    ` at ${say.moment(peak.time, 1e6)}`,
  chart(key, lanes, device, capacity, peak),
  h("div.legend", lanes.map(({ kind }) => swatch(...styleOf(memory)[kind]))));
  if (tensors) return h("div.halves", overTime, tensorPanels(tensors));
  return h("div.halves", overTime,
    memory.at_peak.length && panel("Live at the peak", null, holders(memory), h("p.hint.after",
      memory.failures && h("b", `${say.counted(memory.failures, "allocation")} failed. `),
      growth && `It grows by ${say.size(growth)} per step. `,
      memory.caching_allocator &&
        "These figures are what the caching allocator reserved, not what tensors used.")));
}

/** @param {Run} run */
export function memorySection(run) {
  const body = h("div.flow");
  return {
    element: section("memory", "Memory",
      run.report.processes.length > 1 && "Of the rank that the timeline shows.", body),
    show: (/** @type {import("scene").Scene} */ scene) => fill(body,
      scene.devices.length ? scene.devices.map((device) => ofDevice(run, scene, device))
        : h("p.hint", "This process ran nothing on a GPU.")),
  };
}
