/* Kernels wait while the driver moves the pages of unified memory that they touch. */
#include "base/names/names.h"
#include "rules/finding.h"

void gp_rule_page_migration(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_cost_total *total = &analysis->costs[GP_COST_MIGRATION];
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "page-migration",
                        "Unified memory migrates while kernels run", GP_PART_COMPUTE, total->ns);
    if (!finding)
        return;
    uint64_t in = 0, out = 0;
    GP_EACH (device, analysis->devices) {
        in += (*device)->memory.migrated_bytes[0];
        out += (*device)->memory.migrated_bytes[1];
    }
    char *kernel = gp_name_brief(gp_text(analysis->job, total->subject));
    finding->next = NULL; /* a kernel that waits for pages does not show its own bound */
    finding->evidence = gp_format(
        "Pages move during %s of the kernels' %s, most of that in %s. In the whole run, %s moved "
        "to the GPU and %s back.",
        GP_TIME(total->ns), GP_TIME(analysis->steady->split.parts[GP_PART_COMPUTE]), kernel,
        GP_SIZE(in), GP_SIZE(out));
    finding->advice = gp_format(
        "Move the data before the launch with cudaMemPrefetchAsync, or allocate it with "
        "cudaMalloc.%s",
        out > in / 4 ? " Pages also leave the GPU, so the host touches them or they do not all fit."
                     : "");
    gp_rule_locate(analysis, finding, GP_COST_MIGRATION, GP_OF_A_LINE);
    free(kernel);
}
