// What is worth acting on, and the scene of a hang or a fault.
import { button, callSite, facts, h } from "dom";
import { capital, count, moment, share, time, who } from "words";

/** @param {Finding} finding */
const rangeOf = ({ predicted_gain_low_share: low, predicted_gain_high_share: high }) =>
  `${share(low)} to ${share(high)}`;

/**
 * @param {Finding} finding
 * @param {{follow?: import("host").Follow, tag?: string | false}} options
 */
export function findingCard(finding, { follow, tag }) {
  const { example, next, gain_ns: gain } = finding;
  const go = follow && example && (() => follow(example, finding.title));
  const onclick = (/** @type {MouseEvent} */ event) => {
    const onControl = /** @type {Element} */ (event.target).closest("button, details");
    if (go && !onControl && !String(getSelection())) go();
  };
  return h(`article.finding${gain === null ? ".failure" : ""}${go ? ".leads" : ""}`, { onclick },
    h("div.gain", gain === null ? h("b", "!") : [
      h("span", "predicted gain"), h("b", share(finding.predicted_gain_share)),
      h("span", rangeOf(finding))]),
    h("div",
      h("header", h("h4", finding.title), finding.basis && h("span.chip", finding.basis),
        tag && h("span.chip.strong", tag), go && button("Show on the timeline", go)),
      facts([
        ["Gain", finding.gain_note && capital(finding.gain_note)],
        ["Upper bound", gain !== null &&
          `${time(gain)}, or ${share(finding.phase_gain_share)} of ${finding.phase} as traced`],
        ["Evidence", finding.evidence],
        ["Call site", callSite(finding.site)],
        ["Fix", h("b", finding.advice)],
        ["Then bound by", gain !== null && next !== "unknown" && next],
      ])));
}

/** @param {Incident} incident @returns {[string, import("dom").Child[]][]} */
function unfinished({ kind, unfinished: kernels }) {
  return kernels.slice(0, 8).map((kernel) => [
    kind === "fault" ? "In flight" : !kernel.leads ? "Queued behind"
      : kind === "hang" && kernel.finished_by_ns === null ? "Never finished" : "Running",
    [
      h("b", kernel.name), kernel.count > 1 && ` (${count(kernel.count)} launches)`,
      ` on GPU ${kernel.device} stream ${kernel.stream}`,
      kernel.launched_ns !== null && `, launched at ${moment(kernel.launched_ns)}`,
      kernel.region && ` in ${kernel.region}`,
      kernel.site &&
        (kernel.site_is_of_another_launch ? "; an earlier launch was from " : " from "),
      callSite(kernel.site),
    ]]);
}

/** @param {Incident} incident @returns {[string, import("dom").Child[]][]} */
function waits({ threads }) {
  return threads.slice(0, 8).map(({ thread, call, since_ns: since, state, site }) => [
    `Thread ${thread}`,
    [
      call ? `in ${call}` : "not in a recorded CUDA call",
      call && since !== null && ` since ${moment(since)}`,
      state && (state === "running" ? ", running" : `, blocked in ${state}`),
      site && ", from ", callSite(site),
    ]]);
}

/** @param {Incident} incident */
export function incidentCard(incident) {
  const { kind, last_finished: last } = incident;
  const failed = kind !== "long-kernel";
  const left = incident.unfinished.length - 8;
  return h(`div.panel.incident${failed ? ".failure" : ""}`,
    h("h3", failed ? `The ${kind}` : "Kernels too long to time exactly",
      h("span.hint", `${who(incident)}, at ${moment(incident.time_ns)}`)),
    facts([
      ["Error", incident.error_text &&
        [incident.error_text, incident.call && `, returned by ${incident.call} `,
          callSite(incident.site)]],
      [kind === "fault" ? "Last timed" : "Last finished", failed && last &&
        `${last.name} on stream ${last.stream}, at ${moment(last.end_ns)}`],
      ...unfinished(incident),
      ["", left > 0 && `and ${count(left)} more, which --view incidents lists`],
      ...(failed ? waits(incident) : []),
    ]));
}
