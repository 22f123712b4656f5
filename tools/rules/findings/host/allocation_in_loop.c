/* Memory is allocated and freed in the steady state. Both are slow, and a free also waits. */
#include "rules/finding.h"
#include "rules/idle_causes.h"

static void propose_threshold(const struct gp_analysis *analysis, gp_finding_list *findings,
                              uint64_t gain)
{
    const struct gp_cost_total *growth = &analysis->costs[GP_COST_POOL_GROWTH];
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "allocation-in-loop",
                        "The memory pool keeps releasing its memory", GP_IDLE_SYNC, gain);
    if (!finding)
        return;
    finding->basis = GP_INFERRED;
    finding->evidence = gp_format(
        "Allocations from a pool (%s) take %s each, so the pool probably asks the driver for "
        "memory again. The GPU is idle %s of the time during them, and %s during synchronisations, "
        "where a pool releases memory.",
        gp_rule_rate(analysis, growth->count).text, GP_TIME(gp_ratio(growth->ns, growth->count)),
        GP_SHARE(gp_rule_share(analysis, analysis->costs[GP_IDLE_ALLOCATION].ns)),
        GP_SHARE(gp_rule_share(analysis, analysis->costs[GP_IDLE_SYNC].ns)));
    finding->advice = gp_format(
        "Set the pool's release threshold above what a step needs, with cudaMemPoolSetAttribute "
        "and cudaMemPoolAttrReleaseThreshold. It is 0 by default.");
    gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_ALLOCATIONS, {0.7, 0.95, 1}});
    gp_rule_locate(analysis, finding, GP_COST_POOL_GROWTH, GP_OF_THE_STEP);
}

static char *advise(const struct gp_analysis *analysis)
{
    bool caching = false, maps_pages = false, pooled = false;
    GP_EACH (device, analysis->devices) {
        caching |= (*device)->memory.caching_allocator;
        maps_pages |= (*device)->memory.maps_pages;
        pooled |= (*device)->memory.pooled;
    }
    if (caching)
        return gp_format("The framework's caching allocator keeps asking CUDA for memory. Remove "
                         "any empty_cache() from the loop, or pad inputs to a few sizes%s.",
                         maps_pages || pooled
                             ? ""
                             : ", or set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True");
    return gp_format(
        "Allocate once and reuse the buffer%s.",
        pooled ? "" : ", or take it from a pool with cudaMallocAsync and a high release threshold");
}

void gp_rule_allocation_in_loop(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    struct gp_idle_causes causes = gp_idle_causes_of(analysis);
    const struct gp_cost_total *calls = &analysis->costs[GP_COST_ALLOCATION_CALLS];
    propose_threshold(analysis, findings, causes.ns[GP_CAUSE_POOL]);
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "allocation-in-loop", "Allocation in the loop",
                        GP_IDLE_ALLOCATION, causes.ns[GP_CAUSE_ALLOCATION]);
    if (!finding)
        return;
    finding->evidence = gp_format(
        "Allocations and frees (%s) block the host %s of the time. They leave the GPU idle %s of "
        "the time.",
        gp_rule_rate(analysis, calls->count).text, GP_SHARE(gp_rule_share(analysis, calls->ns)),
        GP_SHARE(gp_rule_share(analysis, analysis->costs[GP_IDLE_ALLOCATION].ns)));
    finding->advice = advise(analysis);
    gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_ALLOCATIONS, {0.7, 1, 1}});
    gp_rule_locate(analysis, finding, GP_IDLE_ALLOCATION, GP_OF_A_PAIR);
}
