// The NVTX ranges: where their own time is, how long each lasts, and the tree.
import { barChart, meter } from "bars";
import { button, callSite, facts, h, oneLine, panel, section, swatch } from "dom";
import { figure, histogram, sparkline } from "plots";
import { numeric, table } from "table";
import * as say from "words";

const [FEW, MANY_RANKS, OPEN_ROWS] = [8, 16, 16];

/** Those at these places of the whole tree that the page has.
 * @param {Run} run @param {number[]} indexes */
export function regionsAt({ report, extras }, indexes) {
  const byIndex = new Map(extras.regions.map(({ index }, i) => [index, report.regions[i]]));
  return indexes.flatMap((index) => byIndex.get(index) || []);
}

/** As its path has it.
 * @param {{domain: string | null, name: string}} region */
const nameOf = ({ domain, name }) => (domain ? `${domain}:${name}` : name);

/** The end of a path says most.
 * @param {Region} region */
export function shortPath(region) {
  const { path, name, depth } = region;
  const parent = path.slice(0, -nameOf(region).length - 1).split("/").pop();
  return h("span.one-line", { title: path.slice(0, 2000) }, name.slice(0, 200),
    depth && h("span.hint", `  in ${(parent || "").slice(0, 100)}`));
}

/** @param {Region} region @param {Rank[]} ranks */
function byRank({ by_rank: cells, balance }, ranks) {
  if (!cells) return null;
  const order = [...ranks.keys()];
  if (order.length > MANY_RANKS) order.sort((a, b) => cells.own_ns[b] - cells.own_ns[a]);
  const most = Math.max(...cells.own_ns);
  return table("By rank", order, [
    numeric("Rank", (i) => ranks[i].rank, String),
    {
      title: "Own time", by: (i) => cells.own_ns[i],
      cell: (i) => meter(cells.own_ns[i] / most, say.time(cells.own_ns[i]),
        ranks[i].rank === balance.slowest_rank ? "part-sync" : "accent"),
    },
    numeric("Total", (i) => cells.total_ns[i], say.time),
    numeric("Count", (i) => cells.count[i], say.count),
    cells.gpu_ns.some(Boolean) && numeric("GPU", (i) => cells.gpu_ns[i], say.time),
  ], { first: FEW }).element;
}

/** @param {Region} region @param {Run} run @param {(name: string) => unknown} find */
export function regionDetails(region, { report, extras }, find) {
  const ranks = byRank(region, report.ranks);
  const range = report.ranges.find((each) => nameOf(each) === nameOf(region));
  /** @param {string} name @param {Maybe | undefined} value @returns {[string, string | false]} */
  const known = (name, value) => [name, typeof value === "number" && say.share(value)];
  return h("div.halves",
    h("div.flow", facts([
      ["Path", h("span.long", region.path)],
      ["Call site", callSite(region.site) || "not recorded"],
      ["Durations", region.count &&
        `min ${say.time(region.min_ns)}, median ${say.time(region.median_ns)}, ` +
        `p99 ${say.time(region.p99_ns)}, max ${say.time(region.max_ns)}`],
      ["GPU idle", region.idle_ns && `${say.time(region.idle_ns)} before its launches`],
      known("DRAM use", region.dram_use), known("Tensor use", region.tensor_use),
      known("MFU", range && range.mfu), known("MBU", range && range.mbu),
      ["Marks", region.marks && say.count(region.marks)],
      ["Left open", region.open && say.count(region.open)],
      ["", button("Find on the timeline", () => find(region.name))],
    ])),
    ranks ? figure("By rank", ranks) : h("div.charts",
      histogram(region, extras.regions[report.regions.indexOf(region)].histogram, "accent")));
}

/** @param {Run} run @param {(name: string) => unknown} find */
function tree(run, find) {
  const { regions, devices } = run.report;
  const parents = new Set(regions.filter((_, i) =>
    i + 1 < regions.length && regions[i + 1].depth > regions[i].depth));
  let depth = 0;
  const within = (/** @type {number} */ most) => regions.filter((r) => r.depth <= most).length;
  while (depth < 8 && within(depth + 1) <= OPEN_ROWS) depth++;
  const folded = new Set([...parents].filter((region) => region.depth >= depth));

  function visible() {
    let hiddenBelow = Infinity;
    return regions.filter((region) => {
      if (region.depth > hiddenBelow) return false;
      hiddenBelow = folded.has(region) ? region.depth : Infinity;
      return true;
    });
  }

  /** @type {Map<Region, HTMLElement>} */
  const handles = new Map();

  /** @param {Region} region @param {boolean} fold */
  function setFolded(region, fold) {
    const handle = handles.get(region);
    folded[fold ? "add" : "delete"](region);
    if (!handle) return;
    handle.textContent = fold ? "+" : "−";
    handle.setAttribute("aria-expanded", String(!fold));
  }

  /** @param {Region} region */
  function branch(region) {
    /** @type {HTMLElement} */
    const handle = !parents.has(region) ? h("span.fold") : h("button.fold", {
      "aria-label": "Children",
      onclick: (event) => {
        event.stopPropagation();
        setFolded(region, !folded.has(region));
        list.replace(visible());
        handle.focus();
      },
    });
    if (parents.has(region)) {
      handles.set(region, handle);
      setFolded(region, folded.has(region));
    }
    return h("span.branch", { style: `padding-left:${16 * Math.min(region.depth, 20)}px` }, handle,
      oneLine(nameOf(region)));
  }

  /** A tree has its own order.
   * @param {import("table").Column<Region>} column */
  const unsorted = (column) => ({ ...column, by: undefined });
  const list = table("Regions", visible(), [
    { title: "Region", kind: "name", cell: branch },
    { title: "Of the run", cell: (region) => meter(region.share, say.share(region.share)) },
    unsorted(numeric("Total", (region) => region.total_ns, say.time)),
    unsorted(numeric("Own", (region) => region.own_ns, say.time, "Without its children")),
    devices.length > 0 &&
      unsorted(numeric("GPU", (region) => region.gpu_ns, say.time, "Of what it launched")),
    unsorted(numeric("Count", (region) => region.count, say.count)),
    unsorted(numeric("Mean", (region) => region.mean_ns, say.time)),
    {
      title: "Trend", hint: "The mean duration over the run, and its drift",
      cell: (region) => [sparkline(region.trend_ns), h("span.trend", say.change(region.drift))],
    },
  ], { first: OPEN_ROWS, details: (region) => regionDetails(region, run, find) });

  /** @param {Region} region */
  function reveal(region) {
    for (let i = regions.indexOf(region), above = region.depth; i >= 0 && above; i--) {
      if (regions[i].depth >= above) continue;
      above = regions[i].depth;
      setFolded(regions[i], false);
    }
    list.replace(visible());
    list.reveal(region);
  }
  return { element: list.element, reveal };
}

/** @param {Run} run @param {(name: string) => unknown} find */
export function regionsSection(run, find) {
  const { report: { regions, hotspots, summary, devices, ranks }, extras } = run;
  if (!regions.length) {
    return section("regions", "Regions",
      "None. Wrap the job's phases in NVTX ranges to see the time of each here.");
  }
  const { element, reveal } = tree(run, find);
  const link = (/** @type {Region} */ region) =>
    h("button", { onclick: () => reveal(region) }, shortPath(region));
  const hottest = regionsAt(run, extras.hotspots).slice(0, FEW);
  const longest = [...regions].sort((a, b) => b.total_ns - a.total_ns).slice(0, FEW);
  return section("regions", "Regions",
    `${say.counted(extras.region_rows, "region")}, which cover ${say.share(summary.in_regions)} ` +
      `of the run.${ranks.length > 1 ? " Times are summed over the ranks." : ""}` +
      (regions.length < extras.region_rows
        ? ` This page has the top ${say.count(regions.length)}; --format json has all.` : ""),
    h("div.halves",
      panel("Hotspots", "own time, without children", barChart(hottest.map((region, i) => ({
        name: link(region), parts: [[region.own_ns, "accent"]],
        text: `${say.time(region.own_ns)} · ${say.share(hotspots[i].share)}`,
      })))),
      panel("Durations", h("span.legend.inline", swatch("accent", "own"),
        swatch("bound-balanced", "in children")), barChart(longest.map((region) => ({
        name: link(region), text: say.time(region.total_ns) +
          (devices.length ? ` · GPU ${say.time(region.gpu_ns)}` : ""),
        parts: [[region.own_ns, "accent"],
          [Math.max(0, region.total_ns - region.own_ns), "bound-balanced"]],
      }))))),
    h("div.panel", element));
}
