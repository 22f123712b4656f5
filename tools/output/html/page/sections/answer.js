// The first screen: the verdict, the figures behind it, and what to do.
import { legend, slicesOf, stack } from "bars";
import { h, oneLine } from "dom";
import { findingCard, incidentCard } from "findings";
import { focusWords, hasSeveralPhases, phasesPanel } from "phases";
import { numeric, table } from "table";
import { planPanel } from "plan";
import * as say from "words";

const MOST_INCIDENTS = 3;
const COSTLY = 0.05;

/** @param {string} name a class or an incident @param {Verdict} verdict @param {string} [tag] */
export function headline(name, { basis, summary }, tag = "h1") {
  const [words, tone] = say.verdict(name);
  return h("div.verdict", { style: `--tone:var(--${tone})` },
    h("div", h(tag, words), basis && h("span.chip", basis)), h("p", summary));
}

/** @param {string} title @param {string} value @param {string} note @param {boolean} [isName] */
function card(title, value, note, isName) {
  return h("div.card", h("span", title), h(isName ? "b.name" : "b", oneLine(value)),
    h("small", note.slice(0, 60)));
}

/** Ranks that wait for one another have even regions, so on GPUs it is their kernels that tell.
 * @param {Report} report */
function imbalanceCard({ summary, regions, ranks }) {
  const [busiest] = [...ranks].sort((a, b) => b.work_ns - a.work_ns);
  const uneven = regions.find(({ path }) => path === summary.worst_imbalance_region);
  if (ranks.length > 1 && summary.rank_work === "kernels") {
    return card("Imbalance", say.change(busiest.against_mean), `${say.who(busiest)}, in kernels`);
  }
  return uneven && card("Imbalance", say.change(summary.worst_imbalance),
    `rank ${uneven.balance.slowest_rank}, in ${uneven.name}`);
}

/** @param {Run} run */
function cards({ report, extras }) {
  const { summary, steps, steady, devices, hotspots, regions, prediction } = report;
  const focus = focusWords({ report, extras });
  const [hotspot] = hotspots;
  const hottest = hotspot && regions.find(({ path }) => path === hotspot.path);
  return h("div.cards",
    card("Wall time", say.time(summary.wall_ns),
      devices.length ? `${say.time(steady.span_ns)} ${focus}` : "with no GPU work recorded"),
    steps && card("Step time", say.time(steps.median_ns),
      `median of ${say.count(steps.count)} · p99 ${say.time(steps.p99_ns)}`),
    prediction && prediction.reliable &&
      card("Without tracing", say.time(prediction.untraced_step_ns), "a step, simulated"),
    steady.busy !== null && card("GPU busy", say.share(steady.busy), focus),
    (summary.ranks > 1 || extras.gpus !== 1) && card("Ranks", say.count(summary.ranks),
      devices.length ? `on ${say.counted(extras.gpus, "GPU")}` : "on the CPU"),
    hottest && card("Top hotspot", hottest.name, `${say.share(hotspot.share)} of own time`, true),
    imbalanceCard(report));
}

/** @param {Run} run */
function split({ report, extras }) {
  const parts = slicesOf(extras.steady_split_ns, extras.parts);
  const bounds = Object.entries(extras.bound_ns).filter(([, ns]) => ns).sort((a, b) => b[1] - a[1])
    .map(([bound, ns]) =>
      ({ tone: `bound-${bound}`, name: say.capital(bound.replace("-", " ")), ns }));
  const { devices, steady, trust } = report;
  const unseen = extras.steady_split_ns.unobserved / devices.length;
  return parts.length && h("div.panel.split",
    h("div", h("h3", "Where the time went", h("span.hint",
      `${say.time(steady.span_ns)} ${focusWords({ report, extras })}` +
      (extras.gpus < devices.length
        ? ` per process, on ${say.counted(extras.gpus, "shared GPU")}`
        : extras.gpus > 1 ? `, on each of ${say.count(extras.gpus)} GPUs` : "") +
      (unseen ? `; ${say.time(unseen)} more was not observed` : ""))),
    stack(parts), legend(parts)),
    bounds.length && h("div", h("h3", "What bounds the kernels", h("span.hint",
      trust.measured_share ? `${say.share(trust.measured_share)} measured` : "not measured")),
    stack(bounds), legend(bounds),
    extras.bound_ns.balanced > 0 &&
      h("small", "The verdict counts a balanced kernel under its busier side.")));
}

/** The step that a snapshot was kept for.
 * @param {Report} report */
function slowStep({ slow_step: step, slow_step_differences: rows, processes }) {
  return step && h("div.panel.slow-step", h("h3", "Slow step"), h("p", step.summary),
    table("What differed in the slow step", rows, [
      numeric("Extra time", (row) => row.excess_ns, say.time),
      numeric("This step", (row) => row.slow_ns, say.time),
      numeric("Normal step", (row) => row.normal_ns, say.time),
      processes.length > 1 && { title: "Process", kind: "text", cell: (row) => say.who(row) },
      {
        title: "What differed", kind: "name",
        cell: ({ what, range }) => oneLine(range ? `${what} in ${range}` : what),
      },
    ], { first: 5 }).element);
}

/** @param {Run} run @param {import("host").Follow} follow */
export function answer(run, follow) {
  const { report, extras } = run;
  const { findings, devices, trust } = report;
  const failed = report.incidents.find(({ pid, rank }) =>
    extras.failed && pid === extras.failed.pid && rank === extras.failed.rank);
  const incidents = [...(failed ? [failed] : []), ...report.incidents.filter((i) => i !== failed)];
  const { host, labels } = report.processes[0].meta;
  const context = [labels, devices.length && devices[0].name, host,
    extras.began_ms && say.date(extras.began_ms), extras.narrowed && "a part of the trace"];
  return h("section", { id: "answer", "data-title": "Answer", "aria-label": "Answer" },
    h("p.context", oneLine(context.filter(Boolean).join("  ·  ")),
      trust.caveats.length &&
        h("a", { href: "#run" }, say.counted(trust.caveats.length, "caveat"))),
    slowStep(report),
    headline(report.verdict.failure || report.verdict.class, report.verdict),
    incidents.slice(0, MOST_INCIDENTS).map(incidentCard),
    incidents.length > MOST_INCIDENTS && h("p.hint",
      `${say.count(incidents.length - MOST_INCIDENTS)} more processes: --view incidents --top 0`),
    cards(run), hasSeveralPhases(report) && phasesPanel(run), split(run),
    (trust.overhead_share || 0) >= COSTLY && h("p.hint", trust.overhead_note),
    findings.map((finding) => findingCard(finding, { follow })),
    planPanel(run),
    !findings.length && devices.length &&
      h("p.all-clear", h("b", "No findings:"), ` ${extras.without_findings}`),
    devices.length && !hasSeveralPhases(report) && phasesPanel(run));
}
