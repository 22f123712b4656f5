/* The job stands still while it saves its state. */
#include "analysis/phases.h"
#include "rules/finding.h"

void gp_rule_checkpoint_stall(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_phase_row *row = gp_phase_row_of(analysis, GP_CHECKPOINT_PHASE);
    const struct gp_split *split = &analysis->steady->split;
    if (!row->span_ns)
        return;
    struct gp_finding *finding = GP_ADD(*findings);
    *finding =
        (struct gp_finding){"checkpoint-stall",   "Waiting for checkpoints", row->span_ns,
                            .basis = GP_MEASURED, .part = GP_IDLE_HOST,      .has_gain = true};
    const struct gp_cost_total *largest =
        &analysis->costs[gp_split_largest(split, GP_FIRST_IDLE, GP_IDLE_END)];
    finding->site = gp_rule_users_line(largest->lines[0].site);
    finding->example = largest->example;
    double copying = gp_part_share(split, GP_PART_COPIES);
    finding->evidence =
        gp_format("Saving takes %s in total, in %s checkpoint%s of %s. Copying from the GPU is %s "
                  "of that time. The GPU is idle for the rest.",
                  GP_TIME(row->span_ns), GP_NUMBER(row->stretches), row->stretches > 1 ? "s" : "",
                  GP_TIME(gp_ratio(row->span_ns, row->stretches)), GP_SHARE(copying));
    finding->advice =
        copying > 0.5
            ? gp_format("Save less often, or copy into pinned buffers that are kept between saves.")
            : gp_format("Save less often, or copy the state to the host and write it from another "
                        "thread%s.",
                        gp_rule_is_python(analysis)
                            ? ", as torch.distributed.checkpoint.async_save and Orbax do"
                            : "");
}
