/* A kernel moves bytes that it does not use. Where that was not measured, it is inferred for one
 * that keeps the caches busy while it moves little through DRAM, and computes little. */
#include "analysis/stalls/waste.h"
#include "rules/kernels/busy_kernels.h"
#include "rules/kernels/kernel_signs.h"
#include "rules/kernels/waste.h"
#include "rules/kernels/waste_words.h"

/* Counters cannot tell this from data that is rightly reused, so only a large kernel is named. */
#define LARGE 0.15

static void infer(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_kernel_row *top = NULL;
    uint64_t ns = 0;
    double slack_ns = 0;
    GP_EACH (each, analysis->steady_kernels) {
        const struct gp_kernel_row *row = *each;
        if (!gp_wastes_traffic(row) || (top && row->shape.name != top->shape.name))
            continue;
        top = top ? top : row;
        ns += row->steady_ns;
        slack_ns += (double)row->steady_ns * gp_waste_slack(&row->metrics);
    }
    if (!top || !(gp_rule_share(analysis, ns) >= LARGE) || gp_rule_kernels_overlap(analysis))
        return;
    struct gp_finding *finding = gp_rule_propose(analysis, findings, "wasted-memory-traffic",
                                                 "Memory access is probably uncoalesced",
                                                 GP_PART_COMPUTE, gp_round_down(slack_ns));
    if (!finding)
        return;
    finding->basis = GP_INFERRED;
    finding->subject = top->short_name;
    finding->site = gp_rule_users_line(top->site);
    finding->example = top->example;
    finding->next = NULL;
    finding->evidence =
        gp_format("%s takes %s of the time, with %s at %s of peak but DRAM at %s and instruction "
                  "issue at %s. That suggests uncoalesced or strided access. Rereading data that "
                  "fits in the cache looks the same, and this run did not measure which it is.",
                  top->short_name, GP_SHARE(gp_rule_share(analysis, ns)), top->memory_unit,
                  GP_SHARE(top->memory_throughput), GP_SHARE(top->metrics.of[GP_METRIC_dram]),
                  GP_SHARE(top->metrics.of[GP_METRIC_issue]));
    gp_finding_name_operator(analysis, finding, top, "The kernel");
    finding->advice =
        gp_format("%s GPUPROBE_STALLS=on measures the waste%s.", gp_coalesce_advice(top),
                  gp_is_librarys_kernel(top) ? "" : ", and finds its line");
    GP_EACH (row, top->group->rows)
        if (gp_wastes_traffic(*row))
            gp_waste_expect(finding, *row, gp_waste_slack(&(*row)->metrics));
}

void gp_rule_wasted_memory_traffic(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    gp_waste_propose(analysis, findings, "wasted-memory-traffic",
                     1u << GP_UNCOALESCED | 1u << GP_STRIDED | 1u << GP_BANK_CONFLICTS |
                         1u << GP_SPILLS);
    infer(analysis, findings);
}
