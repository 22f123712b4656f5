// How evenly the work falls on the ranks.
import { barChart, diverging, slicesOf, stack } from "bars";
import { facts, h, oneLine, panel, section, svg, swatch } from "dom";
import { tipped } from "frame";
import { plot } from "plots";
import { regionDetails, regionsAt, shortPath } from "regions";
import { numeric, table } from "table";
import * as say from "words";

const [FEW, MANY_RANKS, MOST_CELLS, FULL_HEAT] = [10, 16, 128, 0.5];

/** @param {Rank[]} ranks @param {(who: Who) => unknown} show */
function againstMean(ranks, show) {
  const most = Math.max(0.05, ...ranks.map((rank) => Math.abs(rank.against_mean || 0)));
  const every = Math.ceil(ranks.length / 12);
  const { element, x, y } = plot("Each rank against the mean", 590, 190, {
    from: -0.5, to: ranks.length - 0.5, ticks: [...ranks.keys()].filter((i) => i % every === 0),
    words: (i) => String(ranks[i].rank),
  }, {
    from: -most, to: most, ticks: [-most, 0, most],
    words: (value) => (value ? say.change(value) : "mean"),
  }, { left: 44 });
  const width = Math.max(1.5, Math.min(48, 0.7 * (x(1) - x(0))));
  element.append(...ranks.map((rank, i) => {
    const value = rank.against_mean || 0;
    return svg("rect.column", {
      x: x(i) - width / 2, width, y: Math.min(y(0), y(value)),
      height: Math.max(1, Math.abs(y(0) - y(value))), onclick: () => show(rank),
      fill: `var(--${value > 0 ? "part-sync" : "accent"})`,
    }, tipped(() => [h("b", say.capital(say.who(rank))),
      ` ${say.change(rank.against_mean)}, ${say.time(rank.work_ns)}`]));
  }));
  return element;
}

/** A cell is shaded by how far it is from its row's mean, so an even job is pale.
 * @param {Region[]} regions @param {Rank[]} ranks */
function heatmap(regions, ranks) {
  const each = Math.ceil(ranks.length / MOST_CELLS);
  const starts = [...ranks.keys()].filter((i) => i % each === 0);
  const dense = starts.length > MANY_RANKS;

  /** @param {Region} region @param {number[]} own */
  const cells = (region, own) => starts.map((start) => {
    const ns = Math.max(...own.slice(start, start + each));
    const off = ns / (region.balance.mean_ns || 1) - 1;
    const heat = 70 * Math.min(1, Math.abs(off) / FULL_HEAT) ** 0.7;
    const rank = ranks[own.indexOf(ns, start)];
    return h("span", {
      style: `background:color-mix(in oklab,var(--${off > 0 ? "part-sync" : "accent"}) ` +
        `${heat.toFixed(1)}%,var(--sunken))`,
    }, !dense && say.time(ns), tipped(() => [h("b", region.name.slice(0, 200)),
      facts([[say.capital(say.who(rank)), say.time(ns)],
        ["Mean", say.time(region.balance.mean_ns)]])]));
  });

  return panel("Own time by rank", h("span.legend.inline", swatch("accent", "under its row's mean"),
    swatch("part-sync", `over it; full at ${say.share(FULL_HEAT)}`),
    each > 1 && `a cell is the slowest of ${each} ranks`),
  h(dense ? "div.heatmap.dense" : "div.heatmap", h("span.hint", "Rank"),
    h("div.ranks", starts.map((start, i) =>
      h("span", (!dense || i % 8 === 0) && String(ranks[start].rank)))),
    regions.flatMap((region) =>
      region.by_rank ? [shortPath(region), h("div", cells(region, region.by_rank.own_ns))] : [])));
}

/** @param {Run} run @param {(who: Who) => unknown} show */
function rankTable({ report: { ranks, devices }, extras }, show) {
  const most = Math.max(0.05, ...ranks.map((rank) => Math.abs(rank.against_mean || 0)));
  const matched = ranks.some((rank) => rank.communication.waiting_ns !== null);
  const rows = ranks.length > MANY_RANKS ? [...ranks].sort((a, b) => b.work_ns - a.work_ns) : ranks;
  return table("Ranks", rows, [
    {
      title: "Rank", kind: "text", by: (rank) => rank.rank,
      cell: (rank) => h("button.link", { onclick: () => show(rank), title: "Show its timeline" },
        say.capital(say.who(rank))),
    },
    ranks.some((rank) => rank.host) &&
      { title: "Host", kind: "text", by: (r) => r.host, cell: (r) => oneLine(r.host || "") },
    numeric("Work", (rank) => rank.work_ns, say.time),
    {
      title: "Against the mean", by: (rank) => rank.against_mean,
      cell: ({ against_mean: value }) => diverging((value || 0) / most, say.change(value),
        (value || 0) > 0 ? "part-sync" : "accent"),
    },
    ranks.some((rank) => rank.step_ns) && numeric("Step", (rank) => rank.step_ns, say.time),
    matched && numeric("Waited", (rank) => rank.communication.waiting_ns, say.time,
      "In collectives, for the last rank"),
    matched && numeric("Caused waiting", (rank) => rank.communication.caused_ns, say.time,
      "How long the others waited when this rank came last"),
    devices.length > 0 && {
      title: "Where its time went", kind: "text",
      cell: (rank) => Object.values(rank.steady_split_ns).some(Boolean)
        ? stack(slicesOf(rank.steady_split_ns, extras.parts)) : "no GPU work",
    },
    { title: "Most excess in", kind: "name", cell: (rank) => oneLine(rank.worst_region || "") },
  ], { first: MANY_RANKS }).element;
}

/** @param {Collective[]} collectives */
function collectiveTable(collectives) {
  return table("Collectives", collectives, [
    { title: "Operation", kind: "text", by: (row) => row.operation, cell: (row) => row.operation },
    { title: "Ranks", kind: "name", cell: (row) => oneLine(row.ranks || say.UNKNOWN) },
    {
      title: "Size", by: (row) => row.bytes,
      cell: (row) => (row.sizes_vary ? "~" : "") + say.size(row.bytes),
    },
    numeric("Count", (row) => row.count, say.count),
    numeric("Total", (row) => row.kernel_ns, say.time),
    numeric("Moving", (row) => row.moving_ns, say.time),
    numeric("Waiting", (row) => row.waiting_ns, say.time, "For the last rank"),
    {
      title: "Bus bandwidth", by: (row) => row.bus_bandwidth,
      cell: ({ bus_bandwidth: rate, matched_ns: matched, kernel_ns: all }) => (rate === null
        ? say.UNKNOWN : `${matched < 0.9 * all ? "≥" : ""}${+(rate / 1e9).toPrecision(3)} GB/s`),
    },
    numeric("Overlap", (row) => row.hidden, say.share, "With other kernels"),
    numeric("Straggler", (row) => row.straggler, say.count),
  ], { first: FEW }).element;
}

/** @param {Region[]} regions @param {Run} run @param {(name: string) => unknown} find */
function balanceTable(regions, run, find) {
  return table("Load balance", regions, [
    { title: "Region", kind: "name", by: (region) => region.name, cell: shortPath },
    { title: "", kind: "text", cell: (r) => r.balance.is_a_wait && h("span.chip", "a wait") },
    numeric("Min", ({ balance }) => balance.min_ns, say.time),
    numeric("Mean", ({ balance }) => balance.mean_ns, say.time),
    numeric("Max", ({ balance }) => balance.max_ns, say.time),
    numeric("Slowest rank", ({ balance }) => balance.slowest_rank, (rank) => String(rank)),
    numeric("Excess", ({ balance }) => balance.excess_ns, say.time, "The slowest minus the mean"),
    numeric("Imbalance", ({ balance }) => balance.imbalance, say.change, "Excess over the mean"),
  ], { first: FEW, details: (region) => regionDetails(region, run, find) }).element;
}

/** @param {Run} run @param {(who: Who) => unknown} show @param {(name: string) => unknown} find */
export function ranksSection(run, show, find) {
  const { ranks, summary, collectives, communication: { straggler } } = run.report;
  if (ranks.length < 2) return null;
  const uneven = regionsAt(run, run.extras.imbalances);
  const hottest = regionsAt(run, run.extras.hotspots).filter((r) => r.by_rank).slice(0, FEW);
  const imbalance = barChart(uneven.slice(0, 7).map((region) => {
    const { mean_ns: mean, excess_ns: excess, is_a_wait: waits } = region.balance;
    return {
      name: shortPath(region),
      parts: [[mean || 0, "level-area"], [excess || 0, waits ? "part-unknown" : "part-sync"]],
      text: `${say.change(region.balance.imbalance)} on rank ${region.balance.slowest_rank}`,
    };
  }));
  return section("ranks", "Ranks",
    `${say.count(ranks.length)} ranks. Work is ${summary.rank_work === "kernels"
      ? "steady time in kernels" : "own time in regions that are not waits"}.` +
      (straggler ? ` The others wait for ${say.who(straggler)}.` : ""),
    h("div.halves",
      panel("Each rank against the mean", null, againstMean(ranks, show)),
      uneven.length && panel("Imbalance", "own time", imbalance, h("div.legend",
        swatch("level-area", "mean"), swatch("part-sync", "the slowest rank's excess"),
        swatch("part-unknown", "the same, in a wait")))),
    h("div.panel", rankTable(run, show)),
    collectives.length &&
      panel("Collectives", "times are summed over the ranks", collectiveTable(collectives)),
    uneven.length &&
      panel("Load balance", "own time on each rank", balanceTable(uneven, run, find)),
    hottest.length && heatmap(hottest, ranks));
}
