/* Large copies of pageable memory, which the driver stages through a buffer of its own. */
#include "rules/finding.h"

/* Libraries upload their own arguments from pinned memory, in copies smaller than this. */
enum { SOME_BATCH = 4 << 10 };

static const char *advise(const struct gp_analysis *analysis)
{
    bool pins = false;
    GP_EACH (row, analysis->copies)
        pins |= !(*row)->pageable && (*row)->copy_kind == GP_UPLOAD &&
                (*row)->bytes / SOME_BATCH > (*row)->durations.count;
    if (!gp_rule_is_python(analysis))
        return "Use pinned memory, which is faster and can overlap kernels: allocate it with "
               "cudaMallocHost, or register it with cudaHostRegister.";
    if (analysis->costs[GP_COST_PAGEABLE_DOWNLOAD].ns > analysis->costs[GP_COST_PAGEABLE].ns / 2)
        return "Most are copies from the GPU. Keep the data on the GPU, or copy it into a pinned "
               "tensor that you reuse: torch.empty(..., pin_memory=True).copy_(x, "
               "non_blocking=True).";
    return pins ? "Other copies to the GPU use pinned memory already, but these do not. Copy the "
                  "data once and keep it on the GPU, or call tensor.pin_memory() on it too."
                : "Copy from pinned memory, which is faster and can overlap kernels: "
                  "DataLoader(pin_memory=True) or tensor.pin_memory(), then .to(device, "
                  "non_blocking=True).";
}

void gp_rule_pageable_copies(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    struct gp_cost_total copies = analysis->costs[GP_COST_PAGEABLE];
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "pageable-copies", "Copies of pageable memory",
                        GP_PART_COPIES, copies.ns);
    if (!finding)
        return;
    uint64_t bytes = 0, ns = 0;
    GP_EACH (row, analysis->copies) {
        if ((*row)->pageable && gp_copy_crosses_the_bus((*row)->copy_kind)) {
            bytes += (*row)->bytes;
            ns += (*row)->durations.total;
        }
    }
    finding->evidence =
        gp_format("Pageable copies take %s of the time (%s), at %s/s. They block the host, and no "
                  "kernel overlaps with them.",
                  GP_SHARE(gp_rule_share(analysis, copies.ns)),
                  gp_rule_rate(analysis, copies.count).text, GP_SIZE(1e9 * gp_ratio(bytes, ns)));
    finding->advice = gp_format("%s", advise(analysis));
    gp_rule_expect(finding,
                   (struct gp_step_change){GP_TARGET_PAGEABLE_COPIES, GP_SAVED_BY_PINNING});
    gp_rule_locate(analysis, finding, GP_COST_PAGEABLE, GP_OF_A_LINE);
}
