// The timeline's section: its controls, and what the rest of the page can ask of it.
import { describeLevels, describeSpan, describeSummary, kernelOf, legendOf } from "describe";
import { button, fill, h, section } from "dom";
import { hideTip, showTip } from "frame";
import { brush, keys, panAndZoom, Viewport } from "gestures";
import { firstFrom, lanesOf } from "lanes";
import { paintOverview } from "overview";
import { GUTTER, paint } from "paint";
import { timeAt } from "pixels";
import { Scene, stretchOf } from "scene";
import { Surface } from "surface";
import * as say from "words";

/** @typedef {import("scene").Span} Span */

const SHORTEST_EXAMPLE = 100000;
const HELP = "Wheel or W S to zoom · drag or A D to pan · click or arrows to pick · " +
  "F to fit it · L for its launch · 0 for the whole run · / to search";

/** @param {Report} report @param {Who} who */
const indexOf = ({ processes }, { pid, rank }) =>
  Math.max(0, processes.findIndex((process) => process.pid === pid && process.rank === rank));

/** @param {Example} example */
const stretchIn = ({ time_ns: from, within_ns: ns }) => ({ from, to: from + ns });

/** @param {Run} run */
function partialNote({ key, report }) {
  const kept = key.windows.reduce((sum, { from, to }) => sum + to - from, 0);
  const detailed = report.processes.filter((_, i) => key.detailed[i]);
  const where = kept === key.to - key.from ? ""
    : ` in ${say.counted(key.windows.length, "window")} (${say.time(kept)} in all)`;
  return !key.whole && h("p.partial", h("b", "This trace is too large for one page. "),
    `It has a summary of the whole run, and full detail${where}` +
    (detailed.length < key.detailed.length ? ` for ${detailed.map(say.who).join(", ")}` : "") +
    ". Every figure covers the whole trace. For detail elsewhere, write a page with --from and " +
    `--to${report.processes.length > 1 ? ", or of one rank's file" : ""}.`);
}

/** A steady moment that has counter samples, which tell more than any other; else `time`.
 * @param {Scene} scene @param {number} time */
function sampledMoment({ lanes, process }, time) {
  const lane = lanes.find(({ kind }) => kind === "sm");
  if (!lane) return time;
  const [first, end] =
    [process.steady_from_ns, process.steady_to_ns].map((edge) => firstFrom(lane.start, edge));
  return first < end ? lane.start[(first + end) >> 1] : time;
}

export class Timeline {
  /** It opens on a failure, else on two typical steps, else on the steady state.
   * @param {Run} run */
  static async open(run) {
    const first = run.key.sights.find(({ opens }) => opens) ||
      (run.key.whole ? undefined : run.key.sights[0]);
    const index = first ? indexOf(run.report, first) : 0;
    const timeline = new Timeline(run, new Scene(run, index, await lanesOf(run.key, index)));
    const { process, devices } = timeline.scene;
    const steady = { from: process.steady_from_ns, to: process.steady_to_ns };
    if (first && first.within_ns) {
      const middle = first.time_ns + first.within_ns / 2;
      // Where phases alternate, a sampled moment may lie in another one.
      const alternates = run.report.phases.some(({ main, stretches }) => main && stretches > 1);
      timeline.view.place(alternates ? middle : sampledMoment(timeline.scene, middle),
        first.within_ns);
    } else if (first && !run.key.whole) {
      timeline.frameExample(first);
    } else if (devices.length && !run.report.incidents.length && steady.from < steady.to) {
      timeline.view.frame(steady);
    }
    return timeline;
  }

  /** @param {Run} run @param {Scene} scene */
  constructor(run, scene) {
    this.run = run;
    this.scene = scene;
    this.view = new Viewport({ from: run.key.from, to: run.key.to }, () => this.redraw());
    this.due = false;
    /** @type {(kernel: Kernel) => void} */
    this.onKernel = () => {};
    /** @type {(scene: Scene) => void} */
    this.onScene = () => {};

    this.canvas = h("canvas.lanes",
      { tabindex: 0, role: "application", "aria-label": `Timeline. ${HELP}` });
    const strip = h("canvas.overview", { "aria-hidden": "true" });
    this.lens = h("div.lens");
    this.surfaces = [new Surface(this.canvas), new Surface(strip)];
    this.ranks = /** @type {HTMLSelectElement} */ (h("select",
      { "aria-label": "Rank", onchange: () => this.choose(this.ranks.selectedIndex) },
      run.report.processes.map((process) => h("option", say.capital(say.who(process))))));
    this.box = /** @type {HTMLInputElement} */ (h("input", {
      type: "search", placeholder: "Search names", "aria-label": "Search the timeline",
      oninput: () => this.search(),
      onkeydown: (event) => event.key === "Enter" && this.nextMatch(event.shiftKey ? -1 : 1),
    }));
    this.found = h("span.hint.found", { role: "status" });
    this.where = h("span.hint.where");
    this.picked = h("div.picked", { "aria-live": "polite" });
    this.footer = h("footer");
    this.element = section("timeline", "Timeline", null, h("div.panel.timeline",
      this.tools(), partialNote(run), h("div.strip", strip, this.lens), this.canvas, this.picked,
      this.footer));

    panAndZoom(this.canvas, this.view, (event) => this.click(event));
    brush(strip, this.view);
    this.listen();
    this.adopt(scene);
    this.canvas.style.height = `${scene.layout.height}px`;
  }

  tools() {
    const { view, run: { key, report } } = this;
    /** @param {{target: HTMLSelectElement}} event */
    const onchange = ({ target }) => {
      const sight = key.sights[target.selectedIndex - 1];
      if (sight) this.follow(sight, sight.why);
    };
    return h("div.tools", report.processes.length > 1 && this.ranks,
      button("Whole run", () => view.frame(view.whole)),
      h("select", { "aria-label": "Go to", onchange, onblur: ({ target }) => (target.value = "") },
        h("option", { value: "" }, "Go to…"), key.sights.map(({ why }) => h("option", why))),
      button("−", () => view.zoom(2), { "aria-label": "Zoom out" }),
      button("+", () => view.zoom(0.5), { "aria-label": "Zoom in" }),
      this.where, this.found, this.box);
  }

  listen() {
    const { canvas, view } = this;
    keys(canvas, [
      ["w + =", () => view.zoom(1 / 1.5)], ["s -", () => view.zoom(1.5)],
      ["a", () => view.pan(-0.15)], ["d", () => view.pan(0.15)],
      ["arrowleft", () => this.stepAlong(-1)], ["arrowright", () => this.stepAlong(1)],
      ["arrowup", () => this.stepAcross(-1)], ["arrowdown", () => this.stepAcross(1)],
      ["0 home", () => view.frame(view.whole)], ["f enter", () => this.fit()],
      ["l", () => this.goToLink()], ["escape", () => this.pick(null)],
      ["/", () => this.box.focus()],
    ]);
    canvas.addEventListener("dblclick", () => this.fit());
    canvas.addEventListener("pointermove", (event) => this.hover(event));
    canvas.addEventListener("pointerleave", hideTip);
    addEventListener("theme", () => this.drawAll());
    let known = 0;
    new ResizeObserver(([{ contentRect }]) => {
      const width = Math.max(50, Math.floor(contentRect.width) - GUTTER);
      if (matchMedia("print").matches || width === known) return;
      view.width = known = width;
      this.drawAll();
    }).observe(canvas);
  }

  redraw() {
    if (!this.canvas.isConnected) return;
    if (!this.due) requestAnimationFrame(() => this.draw());
    this.due = true;
  }

  drawAll() {
    if (!this.canvas.isConnected) return;
    paintOverview(this.surfaces[1], this.scene, this.view.width);
    this.draw();
  }

  draw() {
    const { view, scene, surfaces } = this;
    this.due = false;
    paint(surfaces[0], scene, view);
    const { key } = this.run;
    const [left, right] = [view.from - key.from, key.to - view.to]
      .map((ns) => ns / (key.to - key.from) * view.width);
    const whole = GUTTER + view.width;
    this.lens.style.inset = `2px ${100 * right / whole}% 34% ${100 * (GUTTER + left) / whole}%`;
    this.where.textContent =
      `${say.time(view.span)} from ${say.moment(view.from, view.span / 1000)}`;
    Object.assign(this.canvas.dataset, { from: view.from, to: view.to });
  }

  /** @param {Scene} scene */
  adopt(scene) {
    this.scene = scene;
    this.view.blind = scene.blind;
    this.ranks.selectedIndex = this.run.report.processes.indexOf(scene.process);
    this.pick(null);
    this.search();
    this.drawAll();
    this.onScene(scene);
  }

  /** @param {number} index of a process */
  async choose(index) {
    const { run } = this;
    this.ranks.selectedIndex = index;
    if (run.report.processes[index] === this.scene.process) return;
    const lanes = await lanesOf(run.key, index);
    if (this.ranks.selectedIndex === index) this.adopt(new Scene(run, index, lanes));
  }

  /** @param {Example} example */
  frameExample(example) {
    const { from, to } = stretchIn(example);
    const { key } = this.run;
    const detail = key.windows.find((each) => each.from <= from && from <= each.to) || key;
    this.view.place((from + to) / 2,
      to > from ? Math.max(3 * (to - from), SHORTEST_EXAMPLE) : (detail.to - detail.from) / 20);
  }

  /** @param {Who} who */
  async show(who) {
    await this.choose(indexOf(this.run.report, who));
    this.element.scrollIntoView();
    this.canvas.focus({ preventScroll: true });
  }

  /** @param {Example} example @param {string} title */
  async follow(example, title) {
    await this.show(example);
    this.scene.marked = { ...stretchIn(example), title };
    this.frameExample(example);
  }

  /** Highlights a name, and goes to it if it is not in view.
   * @param {string} name */
  async find(name) {
    this.box.value = name.slice(0, 60);
    this.search();
    this.pick(null);
    this.nextMatch(1);
    await this.show(this.scene.process);
  }

  search() {
    const found = this.scene.search(this.box.value);
    this.found.textContent = !this.scene.searching ? ""
      : `${say.count(found)} found${this.scene.blind.length ? " in the detail" : ""}`;
    this.redraw();
  }

  /** @param {number} direction */
  nextMatch(direction) {
    const { scene } = this;
    const span = scene.nextMatch(scene.picked ? stretchOf(scene.picked).from : this.view.from,
      direction) || scene.nextMatch(-direction * Infinity, direction);
    if (span) this.bringIn(span);
  }

  /** @param {Span} span */
  bringIn(span) {
    const { view } = this;
    const { from, to } = stretchOf(span);
    this.pick(span);
    if ((to - from) * view.width < 3 * view.span && to > from) view.frame({ from, to }, 60);
    else if (to < view.from || from > view.to) view.place(from, view.span);
  }

  fit() {
    if (this.scene.picked) this.view.frame(stretchOf(this.scene.picked), 1.5);
  }

  goToLink() {
    const { picked, linked: [other] } = this.scene;
    if (!picked || !other) return;
    const [a, b] = [stretchOf(picked), stretchOf(other)];
    this.pick(other);
    this.view.frame({ from: Math.min(a.from, b.from), to: Math.max(a.to, b.to) }, 1.5);
    this.canvas.focus({ preventScroll: true });
  }

  /** With nothing picked, it pans.
   * @param {number} direction */
  stepAlong(direction) {
    const { picked } = this.scene;
    if (!picked) this.view.pan(0.15 * direction);
    else if (picked.index + direction in picked.lane.start) {
      this.bringIn({ lane: picked.lane, index: picked.index + direction });
    }
  }

  /** @param {number} direction */
  stepAcross(direction) {
    const { view, scene: { picked, layout } } = this;
    const lanes = layout.rows.flatMap((row) => (row.scale ? [] : row.lanes)).filter((lane) =>
      (picked && lane === picked.lane) || lane.start[firstFrom(lane.reach, view.from)] <= view.to);
    const lane = lanes[picked ? lanes.indexOf(picked.lane) + direction : 0];
    if (!lane) return;
    const time = Math.max(view.from, picked ? stretchOf(picked).from : view.from + view.span / 2);
    const index = firstFrom(lane.reach, time);
    this.pick({ lane, index: lane.start[index] <= view.to ? index : Math.max(0, index - 1) });
  }

  /** @param {PointerEvent} event */
  under({ offsetX, offsetY }) {
    const { scene, view } = this;
    const x = offsetX - GUTTER;
    const row = x < 0 ? undefined : scene.layout.rows.find(({ top, height, lanes }) =>
      lanes.length && offsetY >= top - 1 && offsetY < top + height + 1);
    const time = timeAt(view, x);
    const blind = view.blind.some(({ from, to }) => from <= time && time < to);
    /** @param {import("lanes").Lane} lane @param {number} reach */
    const near = (lane, reach) =>
      scene.spanIn(lane, timeAt(view, x - reach), timeAt(view, x + reach));
    const unseen = scene.lanes.find(({ kind }) => kind === "unseen");
    const span = !row || row.scale ? null : near(row.lanes[0], 0.5) ||
      (blind ? null : near(row.lanes[0], 3)) || (unseen && near(unseen, 0)) || null;
    return { x, row, span, blind };
  }

  /** @param {PointerEvent} event */
  click(event) {
    const { row, span } = this.under(event);
    const lane = row && row.lanes[0];
    this.pick(span);
    if (!span && lane && lane.kind === "path" && lane.start.length) {
      this.view.frame({ from: lane.start[0], to: lane.end[lane.end.length - 1] }, 1.5);
    }
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const { scene, view } = this;
    const { x, row, span, blind } = this.under(event);
    if (event.buttons || !row) hideTip();
    else if (row.scale) showTip(event, describeLevels(scene, view, row, x));
    else if (span) {
      showTip(event, [...describeSpan(scene, span), span.count > 2 &&
        h("small", `The longest of ${say.count(span.count)} here; zoom in for the rest.`)]);
    } else if (blind) showTip(event, describeSummary(this.run, view, row.lanes[0], x));
    else hideTip();
  }

  /** @param {Span} span */
  describeLink(span) {
    const { key, linked, blind } = this.scene;
    if (span.lane.kind !== "stream") {
      return linked.length &&
        button(`Launched ${say.counted(linked.length, "operation")}`, () => this.goToLink());
    }
    if (!linked.length) {
      return h("span.hint", blind.length && span.lane.correlation[span.index]
        ? "Its launch is outside the detailed part." : "Its launch was not recorded.");
    }
    const [{ lane, index }] = linked;
    return button(`Launched by ${key.labels[lane.label[index]][1]}, ` +
      `${say.time(stretchOf(span).from - lane.start[index])} before`, () => this.goToLink());
  }

  /** @param {Span | null} span */
  pick(span) {
    const { scene } = this;
    scene.pick(span);
    if (!span) scene.marked = null;
    const kernel = span && kernelOf(scene, span);
    fill(this.picked, span && [...describeSpan(scene, span), this.describeLink(span),
      kernel && button("About this kernel", () => this.onKernel(kernel))]);
    this.fillFooter();
    this.redraw();
  }

  fillFooter() {
    const { scene, scene: { layout: { folded } } } = this;
    const fold = () => {
      scene.unfold(!scene.unfolded);
      this.fillFooter();
      this.redraw();
      this.canvas.focus({ preventScroll: true });
    };
    fill(this.footer,
      folded && h("div", button(scene.unfolded ? "Show fewer rows"
        : "Show every thread, stream and depth", fold)),
      h("div.legends", legendOf(this.run, scene)), h("small.keys", HELP));
  }
}
