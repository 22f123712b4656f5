// Draws the timeline's rows.
import { levelsAt, MATCH, xOf } from "pixels";
import { AXIS } from "rows";
import { stretchOf } from "scene";
import { colour } from "surface";
import { moment } from "words";

/** @typedef {import("surface").Surface} Surface */
/** @typedef {import("scene").Scene} Scene */
/** @typedef {import("pixels").View} View */
/** @typedef {import("rows").Row} Row */

/** The room for the rows' titles. */
export const GUTTER = 140;

/** @param {TimelineKey} key @param {number} tone */
const nameOf = (key, tone) => (tone === MATCH ? "match" : key.tones[tone]);

/** The place on the canvas, and the width, of each run of ones.
 * @param {Uint8Array} flags */
function runsIn(flags) {
  const runs = [];
  for (let x = flags.indexOf(1); x >= 0; x = flags.indexOf(1, x)) {
    const left = x;
    while (flags[x]) x++;
    runs.push([GUTTER + left, x - left]);
  }
  return runs;
}

/** Stacks each pixel's shares from the bottom of a row. Whatever is there at all can be seen.
 * @param {Surface} surface @param {Float32Array} parts @param {number[]} pixels by slot
 * @param {{top: number, height: number}} row @param {number} width @param {number} least */
export function stackColumns(surface, parts, pixels, { top, height }, width, least) {
  const slots = pixels.length;
  for (let x = 0; x < width; x++) {
    let total = 0;
    for (let slot = 0; slot < slots; slot++) total += parts[x * slots + slot];
    if (!total) continue;
    const scale = Math.max(least, Math.min(1, total) * height) / total;
    for (let slot = 0, sum = 0, bottom = top + height; slot < slots; slot++) {
      if (!parts[x * slots + slot]) continue;
      sum += parts[x * slots + slot];
      const edge = Math.min(top + height - Math.round(sum * scale), slot ? bottom : bottom - 4);
      surface.column(pixels[slot], GUTTER + x, edge, bottom);
      bottom = edge;
    }
  }
}

/** @param {Surface} surface @param {Scene} scene @param {View} view @param {Row} row */
function paintLevels(surface, { key }, view, { lanes, top, height, scale }) {
  const unread = new Uint8Array(view.width).fill(1);
  for (const lane of lanes) {
    const coarse = ["sm_mean", "dram_mean", "used"].includes(lane.kind);
    const ofMemory = ["allocated", "tensors"].includes(lane.kind);
    const line = colour(coarse ? "level-area" : "level").pixel;
    const area = colour(coarse || lanes.length === 1 ? "level-mean" : "level-area").pixel;
    levelsAt(key, lane, view).forEach((level, x) => {
      if (Number.isNaN(level) || !scale) return;
      unread[x] = 0;
      const edge = top + Math.round((height - 1) * (1 - Math.min(1, level / scale.full)));
      if (!coarse && !ofMemory) surface.column(0, GUTTER + x, top, edge);
      surface.column(area, GUTTER + x, edge, top + height);
      surface.column(line, GUTTER + x, edge, edge + 1);
    });
  }
  for (const [x, width] of runsIn(unread).filter(([, length]) => length > 80)) {
    surface.write("no reading", x + width / 2, top + height / 2, colour("soft").css,
      { align: "center" });
  }
}

/** Neighbouring ranges are told apart by a tint that follows the name.
 * @param {string} name */
function tintOf(name) {
  let sum = 0;
  for (let i = 0; i < Math.min(name.length, 24); i++) sum += name.charCodeAt(i);
  return ["range", "range-1", "range-2"][sum % 3];
}

/** @param {Surface} surface @param {Scene} scene @param {View} view @param {Row} row
 * @param {number[]} wide */
function paintSpans(surface, scene, view, { lanes: [lane], top, height }, wide) {
  const { key, toneOf, searching } = scene;
  for (const i of wide) {
    const left = Math.max(-2, xOf(view, lane.start[i]));
    const width = Math.max(1, Math.min(view.width + 2, xOf(view, lane.end[i])) - left);
    const name = key.labels[lane.label[i]][1];
    const tone = nameOf(key, toneOf[lane.label[i]]);
    if (tone === "part-unobserved") continue;
    const shown = tone !== "range" ? tone : width > 4 ? tintOf(name) : "level-area";
    const faded = searching && tone !== "match";
    surface.box(shown, GUTTER + left, top, width > 4 ? width - 0.75 : width, height,
      faded ? 0.24 : 1);
    if (width > 28) {
      surface.write(tone === "unfinished" ? `${name} (unfinished)` : name,
        GUTTER + Math.max(0, left) + 4, top + height / 2,
        faded ? colour("soft").css : colour(shown).text, { room: width - 9 });
    }
  }
}

/** The runs of pixels in which a lane says that most of the time was not observed.
 * @param {Scene} scene @param {View} view @param {import("lanes").Lane} lane */
export function unobservedIn(scene, view, lane) {
  const tone = scene.key.tones.indexOf("part-unobserved");
  if (!lane.summary.has(tone)) return [];
  const coverage = scene.coverageOf(lane);
  const { parts, wide } = coverage.at(view);
  const [slots, slot] = [coverage.tones.length, coverage.tones.indexOf(tone)];
  const unseen = Uint8Array.from({ length: view.width }, (_, x) =>
    Number(parts[x * slots + slot] >= 0.5));
  for (const i of wide.filter((each) => scene.key.labels[lane.label[each]][0] === tone)) {
    unseen.fill(1, Math.max(0, Math.round(xOf(view, lane.start[i]))),
      Math.round(xOf(view, lane.end[i])));
  }
  return runsIn(unseen);
}

/** @param {Surface} surface @param {string} text @param {number} x @param {number} width
 * @param {number} y */
function caption(surface, text, x, width, y) {
  const room = 7 * text.length;
  if (width < room + 12) return;
  surface.box("surface", x + (width - room) / 2, y - 7, room, 14);
  surface.write(text, x + width / 2, y, colour("ink").css, { align: "center", weight: 600 });
}

/** An empty row would suggest that nothing here is on the path.
 * @param {Surface} surface @param {Scene} scene @param {View} view */
function paintPathElsewhere(surface, { layout: { rows } }, view) {
  for (const { lanes: [lane], top, height } of rows) {
    if (!lane || lane.kind !== "path" || !lane.start.length) continue;
    if (lane.start[0] < view.to && lane.end[lane.end.length - 1] > view.from) continue;
    surface.write(`Drawn for the step at ${moment(lane.start[0], 1e6)}. Click here to go to it.`,
      GUTTER + 8, top + height / 2, colour("soft").css, { room: view.width - 16 });
  }
}

/** @param {Surface} surface @param {Scene} scene @param {View} view */
function paintBlind(surface, { layout: { height } }, view) {
  for (const { from, to } of view.blind) {
    const x = Math.max(0, xOf(view, from));
    const width = Math.min(view.width, xOf(view, to)) - x;
    if (width <= 0) continue;
    surface.box("surface", GUTTER + x, AXIS, width, height, 0.4);
    surface.box("faint", GUTTER + x, AXIS, width, 21, 0.35);
    surface.write(width > 330 ? "Summary only: the detail here is left out" : "Summary only",
      GUTTER + x + width / 2, AXIS + 10, colour("ink").css, { align: "center", room: width - 4 });
  }
}

/** It lies under the spans, since some that reach into it were recorded.
 * @param {Surface} surface @param {Scene} scene @param {View} view */
function paintUnobserved(surface, scene, view) {
  const { rows } = scene.layout;
  for (const lane of scene.lanes.filter(({ kind }) => kind === "unseen" || kind === "idle")) {
    const covered = rows.filter(({ lanes: [first], scale }) => first && !scale &&
      (lane.kind === "unseen" ||
        (["stream", "idle"].includes(first.kind) && first.device === lane.device)));
    for (const [x, width] of covered.length ? unobservedIn(scene, view, lane) : []) {
      for (const { top, height } of covered) surface.hatch(x, top, width, height);
      const { top, height } = covered[covered.length - 1];
      caption(surface, "Not observed", x, width, top + height / 2);
    }
  }
}

/** Round times about `apart` pixels from one another.
 * @param {View} view @param {number} apart */
export function ticksOf({ from, to, width }, apart) {
  const least = Math.max(1, (to - from) * apart / width);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((times) => times * power >= least) || 10);
  const first = Math.ceil(from / step);
  const length = Math.floor(to / step) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step)
    .map((time) => ({ time, text: moment(time, step) }));
}

/** @param {Surface} surface @param {Scene} scene @param {View} view */
function paintBackdrop(surface, { layout: { rows, height } }, view) {
  const soft = colour("soft").css;
  for (const { lanes, top, height: tall } of rows) {
    if (lanes.length) surface.box("sunken", GUTTER, top, view.width, tall);
  }
  for (const { time, text } of ticksOf(view, 105)) {
    const x = GUTTER + Math.round(xOf(view, time));
    surface.box("line", x, 8, 1, height);
    if (x + 5 + 7 * text.length <= GUTTER + view.width) surface.write(text, x + 5, 14, soft);
  }
  for (const { title, note, lanes, top, height: tall } of rows) {
    const y = top + tall / 2;
    if (lanes.length) {
      surface.write(title, 22, y, soft, { room: GUTTER - (note ? 66 : 28) });
      if (note) surface.write(note, GUTTER - 6, y, soft, { align: "right" });
    } else {
      surface.box("surface", 0, top, GUTTER + view.width, tall);
      surface.box("line", 0, top, GUTTER + view.width, 1);
      const width = surface.write(title, 14, y + 1, colour("ink").css, { weight: 600, room: 300 });
      surface.write(note || "", 22 + width, y + 1, soft, { room: 300 });
    }
  }
}

/** @param {Surface} surface @param {Scene} scene @param {View} view */
function paintChoice(surface, scene, view) {
  const { pen } = surface;
  const within = (/** @type {number} */ time) =>
    GUTTER + Math.max(-400, Math.min(view.width + 400, xOf(view, time)));
  if (scene.marked) {
    const [x, right] = [within(scene.marked.from), within(scene.marked.to)];
    surface.box("accent", x, AXIS, right - x, scene.layout.height, 0.08);
    surface.box("accent", x, AXIS, Math.max(1, right - x), 2);
    for (const edge of [x, right]) surface.box("accent", edge, AXIS, 1, scene.layout.height);
    surface.write(scene.marked.title, x + 6, AXIS + 12, colour("accent").css, { weight: 600 });
  }
  const boxes = (scene.picked ? [scene.picked, ...scene.linked] : []).flatMap((span) => {
    const [row, { from, to }] = [scene.rowOf(span.lane), stretchOf(span)];
    return row ? [{ x: within(from), width: Math.max(2, within(to) - within(from)), row }] : [];
  });
  pen.strokeStyle = colour("ink").css;
  pen.lineWidth = 1.5;
  pen.beginPath();
  for (const { x, width, row } of boxes) pen.rect(x, row.top, width, row.height);
  if (boxes.length > 1) {
    const [call, work] = boxes.slice(0, 2).sort((a, b) => a.row.top - b.row.top);
    const [x, y] = [call.x + call.width / 2, call.row.top + call.row.height];
    const [endX, endY] = [work.x, work.row.top];
    pen.moveTo(x, y);
    pen.bezierCurveTo(x, (y + endY) / 2, endX, y, endX, endY - 1);
    pen.moveTo(endX - 4, endY - 7);
    pen.lineTo(endX, endY - 1);
    pen.lineTo(endX + 4, endY - 7);
  }
  pen.stroke();
  pen.lineWidth = 1;
}

/** @param {Surface} surface @param {Scene} scene @param {View} view */
export function paint(surface, scene, view) {
  const { pen } = surface;
  const { rows, height } = scene.layout;
  surface.clear(GUTTER + view.width, height);
  paintBackdrop(surface, scene, view);
  paintUnobserved(surface, scene, view);
  const wides = rows.map((row) => {
    if (row.scale) paintLevels(surface, scene, view, row);
    if (row.scale || !row.lanes.length) return [];
    const coverage = scene.coverageOf(row.lanes[0]);
    const { parts, wide } = coverage.at(view);
    // A range's tint is a ground for text, and too pale for a sliver.
    const pixels = coverage.tones.map((tone) => nameOf(scene.key, tone)).map((name) =>
      colour(name === "range" ? "level-area" : name)[
        scene.searching && name !== "match" ? "faded" : "pixel"]);
    stackColumns(surface, parts, pixels, row, view.width,
      { marks: row.height, idle: 1 }[row.lanes[0].kind] || 2);
    return wide;
  });
  surface.showColumns();
  pen.save();
  pen.beginPath();
  pen.rect(GUTTER, 0, view.width, height);
  pen.clip();
  rows.forEach((row, i) => paintSpans(surface, scene, view, row, wides[i]));
  paintBlind(surface, scene, view);
  paintPathElsewhere(surface, scene, view);
  paintChoice(surface, scene, view);
  pen.restore();
}
