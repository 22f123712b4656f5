/* A kernel is bound by its instructions, while most threads of each warp take no part in them. */
#include "rules/kernels/waste.h"

void gp_rule_idle_threads(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    gp_waste_propose(analysis, findings, "idle-threads", 1u << GP_IDLE_THREADS);
}
