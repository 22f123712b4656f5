// The tensors that were live at a failure and at the peak: by kind, line and module.
import { meter } from "bars";
import { h, oneLine, panel } from "dom";
import { numeric, table } from "table";
import * as say from "words";

/** @type {Record<string, string>} */
const CAUSES = {
  full: "GPU memory was full.",
  fragmented: "The memory was fragmented: enough was unused, but no block was large enough.",
  limit: "The program reached its own limit (per_process_memory_fraction).",
};

const kindWords = (/** @type {string} */ kind) => kind.replace("_", " ");

/** @param {TensorMoment} moment */
function sizeColumn({ allocated_bytes: whole }) {
  return {
    title: "Size", by: (/** @type {{ bytes: number }} */ row) => row.bytes,
    cell: (/** @type {{ bytes: number }} */ row) => meter(row.bytes / whole, say.size(row.bytes)),
  };
}

/** @param {TensorFailure} failure */
const explain = ({ requested_bytes: asked, device_free_bytes: free, shortage, site }) =>
  h("p.hint.after", h("b", `${CAUSES[shortage]} `), `A tensor of ${say.size(asked)} did not fit`,
    site && [" at ", h("code", site.text)], `, with ${say.size(free)} free on the GPU.`);

/** @param {TensorMoment} moment @param {string} when @param {import("dom").Child} note */
function panels(moment, when, note) {
  const kinds = Object.entries(moment.kinds).map(([kind, bytes]) => ({ kind, bytes }))
    .filter((row) => row.bytes).sort((a, b) => b.bytes - a.bytes);
  const size = sizeColumn(moment);
  return [
    panel(`Tensors ${when}`, `${say.size(moment.allocated_bytes)} allocated, ` +
      `${say.size(moment.reserved_bytes)} reserved`,
      table(`Kinds of tensor ${when}`, kinds,
        [{ title: "Kind", kind: "name", cell: (row) => kindWords(row.kind) }, size]).element, note),
    panel(`By line ${when}`, null, table(`Tensors by line ${when}`, moment.lines, [
      { title: "Allocated at", kind: "name", cell: ({ site, kind }) => site
        ? h("code", oneLine(site.text))
        : h("span.hint", kind === "gradients" ? "the backward pass" : "no line") },
      { title: "Mostly", kind: "text", cell: (row) => kindWords(row.kind) },
      numeric("Tensors", (row) => row.count, say.count), size,
    ], { first: 6 }).element),
    moment.module_groups.length && panel(`By module ${when}`, null,
      table(`Tensors by module ${when}`, moment.module_groups, [
        { title: "Module", kind: "name", cell: (row) => h("code", oneLine(row.path)) },
        { title: "Class", kind: "text",
          cell: (row) => oneLine(row.modules > 1 ? `${row.modules} × ${row.class}` : row.class) },
        { title: "Mostly", kind: "text", cell: (row) => kindWords(row.kind) }, size,
      ], { first: 6 }).element),
  ];
}

/** A peak that the failure ended has the same tables, and is left out.
 * @param {NonNullable<Device["memory"]["tensors"]>} tensors */
export function tensorPanels({ at_peak: peak, at_failure: failure }) {
  const differs = peak && (!failure || peak.allocated_bytes > 1.05 * failure.allocated_bytes);
  return [
    ...failure ? panels(failure, "at the failure", explain(failure)) : [],
    ...differs ? panels(peak, "at the peak", null) : [],
  ];
}
