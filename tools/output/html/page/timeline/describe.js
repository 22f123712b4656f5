// What the timeline says about a span, a counter, and its own colours.
import { facts, h, swatch } from "dom";
import { columnsAt, levelsAt, timeAt } from "pixels";
import { streamName } from "rows";
import { stretchOf } from "scene";
import * as say from "words";

/** @typedef {import("scene").Scene} Scene */
/** @typedef {import("dom").Child} Child */

/** @type {Record<string, string>} */
const LEVELS = {
  sm: "Sampled", dram: "Sampled", sm_mean: "NVML's mean", dram_mean: "NVML's mean",
  power: "NVML, which may lag by a second",
  allocated: "This process", used: "The whole GPU", tensors: "Its tensors",
};

/** @param {string} tone @param {Record<string, string>} parts */
function toneWords(tone, parts) {
  const rest = tone.slice(tone.indexOf("-") + 1);
  return tone === "part-copies" ? "copy or fill" : tone.startsWith("part-") ? parts[rest] : rest;
}

/** @param {Scene} scene @param {import("scene").Span} span */
export function kernelOf({ key, kernels }, { lane, index }) {
  const row = key.labels[lane.label[index]][2];
  return row === null ? undefined : kernels[row];
}

/** @param {Scene} scene @param {import("scene").Span} span @returns {Child[]} */
export function describeSpan(scene, span) {
  const { lane, index } = span;
  const [number, name] = scene.key.labels[lane.label[index]];
  const tone = scene.key.tones[number];
  const { from, to } = stretchOf(span);
  const kernel = kernelOf(scene, span);
  const onPath = lane.kind === "path";
  const bytes = onPath ? 0 : lane.amount[index];
  const idle = lane.kind === "idle" && tone !== "part-unobserved";
  return [
    h("b", swatch(tone), onPath && "Critical path: ",
      idle ? "Idle: " : lane.kind === "blocked" && "Blocked in ", name),
    facts([
      [tone === "unfinished" ? "Unfinished after" : "Lasts",
        lane.kind !== "marks" && say.time(to - from)],
      ["Starts", say.moment(from, 1)],
      ["On", lane.kind === "stream" && streamName(lane)],
      ["Waits for", onPath && lane.amount[index] && "what comes before it (inferred)"],
      ["Bound", tone.startsWith("bound-") &&
        tone.slice(6) + (kernel && kernel.basis ? ` (${kernel.basis})` : "")],
      ["Launch", kernel && `grid ${say.shape(kernel.grid)}, block ${say.shape(kernel.block)}`],
      ["Size", bytes && `${say.size(bytes)}, at ${say.size(bytes * 1e9 / (to - from || 1))}/s`],
    ]),
  ];
}

/** @param {Scene} scene @param {import("pixels").View} view @param {import("rows").Row} row
 * @param {number} x @returns {Child[]} */
export function describeLevels({ key }, view, { title, lanes, scale }, x) {
  const pixel = { ...view, from: timeAt(view, x), to: timeAt(view, x + 1), width: 1 };
  return [h("b", title), facts([...lanes].reverse().map((lane) => {
    const [level] = levelsAt(key, lane, pixel);
    return [LEVELS[lane.kind], Number.isNaN(level) || !scale ? "no reading" : scale.words(level)];
  }))];
}

/** @param {Run} run @param {import("pixels").View} view @param {import("lanes").Lane} lane
 * @param {number} x @returns {Child[]} */
export function describeSummary({ key, extras }, view, lane, x) {
  const [column] = columnsAt(key, view, x);
  const present = [...lane.summary].filter(([, cells]) => cells[column]);
  return [h("b", `Summary of ${say.time(key.column_ns)}`),
    !present.length && h("div", "This row is empty here."),
    ...present.map(([tone, cells]) =>
      h("div", swatch(key.tones[tone], toneWords(key.tones[tone], extras.parts)),
        ` up to ${Math.round(100 * cells[column] / key.full_column)}%`)),
    h("small", "The page leaves out the detail here.")];
}

/** The colours that this process has.
 * @param {Run} run @param {Scene} scene */
export function legendOf({ key, extras }, { lanes }) {
  /** @param {string} title @param {string} kind */
  function group(title, kind) {
    const tones = new Set(lanes.filter((lane) => lane.kind === kind)
      .flatMap((lane) => [...lane.summary.keys()]));
    const names = [...tones].sort((a, b) => a - b).map((tone) => key.tones[tone])
      .filter((tone) => tone !== "part-unobserved");
    return names.length && h("div.legend", h("b", title),
      names.map((tone) => swatch(tone, toneWords(tone, extras.parts))));
  }
  const has = (/** @type {string} */ kind) => lanes.some((lane) => lane.kind === kind);
  return [group("Kernels", "stream"), group("Calls", "calls"),
    has("sm") && has("sm_mean") && h("div.legend", h("b", "Counters"),
      swatch("level-area", "sampled in bursts"), swatch("level-mean", "NVML's mean")),
    group("Idle", "idle")];
}
