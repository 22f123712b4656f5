// The inside of a kernel: why its warps wait, its source with each line's samples, and its traffic.
import { barChart } from "bars";
import { facts, h } from "dom";
import { figure } from "plots";
import * as say from "words";

const WORTH_SHOWING = 0.02;
const WORTH_MENDING = 0.15;

/** @param {KernelGroup} group */
function reasons({ stalls, stall_samples: samples }) {
  return figure("Its warps are", barChart(stalls.filter(({ share }) => share >= WORTH_SHOWING)
    .map(({ reason, meaning, share }) => ({
      name: h("span", { title: reason }, meaning), text: say.share(share),
      parts: [[share, "accent"]],
    })), 1), `From ${say.counted(samples, "PC sample")}, over all of its launch shapes`);
}

/** @param {LineShare[]} lines */
function listing(lines) {
  return h("div.listing", lines.flatMap(({ file, line, share, meaning, text }, i) => {
    const newFile = !i || lines[i - 1].file !== file;
    return [
      newFile && h("b.file", file),
      !newFile && line !== lines[i - 1].line + 1 && h("span.skip", "⋮"),
      h(share === null ? "div.row" : "div.row.hot",
        { style: `--heat:${100 * (share || 0)}%`, title: meaning },
        h("span", share !== null && say.share(share)), h("span", String(line)),
        text === null ? h("i", meaning) : h("code", text)),
    ];
  }));
}

/** @param {Traffic | null} traffic */
export function trafficWords(traffic) {
  if (!traffic) return null;
  /** @type {[Maybe, (value: number) => string][]} */
  const figures = [
    [traffic.sectors_per_request, (n) => `${n.toFixed(1)} sectors a request`],
    [traffic.bytes_per_sector, (n) => `at most ${n.toFixed(0)} of a sector's 32 bytes used`],
    [traffic.conflict_share, (n) => `bank conflicts ${say.share(n)} of shared memory's work`],
    [traffic.active_threads, (n) => `${n.toFixed(0)} of a warp's 32 threads active`],
    [traffic.local_share, (n) => `local memory loads ${say.share(n)} of sectors`],
    [traffic.l1_hit_rate, (n) => `L1 hits ${say.share(n)}`],
    [traffic.l2_hit_rate, (n) => `L2 hits ${say.share(n)}`],
  ];
  return figures.flatMap(([value, words]) => (value === null ? [] : [words(value)])).join("; ");
}

/** Notes put commands between backquotes, for the terminal.
 * @param {string} note */
const withCode = (note) => note.split("`").map((part, i) => (i % 2 ? h("code", part) : part));

/** @param {KernelGroup} group */
export function inside(group) {
  const mendable = group.waits_by_design ? [] :
    group.stalls.filter(({ share, advice }) => advice && share >= WORTH_MENDING);
  return h("div.flow.inside",
    group.stalls.length && reasons(group),
    group.source.length && listing(group.source),
    facts([
      ["Stalls", mendable.length && mendable.map(({ meaning, advice }) =>
        h("div", h("b", `${say.capital(meaning)}. `), advice))],
      ["Note", group.stall_note && withCode(group.stall_note)],
      ["Nsight Compute", group.ncu_command && h("code.command", group.ncu_command)],
    ]));
}
