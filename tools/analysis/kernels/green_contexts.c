#include "analysis/kernels/green_contexts.h"

#include <math.h>

/* The SMs that a kernel keeps active are clearly fewer than it has blocks for. */
#define CLEARLY_FEWER 0.8

/* Blocks go to every SM before any SM gets a second. So in a context that may be green, a kernel
 * that keeps fewer SMs active than it has blocks shows how many that context has. SMs are shared
 * out in pairs. */
static uint64_t sms_by_counters(const struct gp_kernel_row *row)
{
    uint64_t all = row->counters->gpu->limits.sms;
    double active = row->counters->while_running.of[GP_METRIC_active] * (double)all;
    return active < CLEARLY_FEWER * (double)GP_MIN(gp_shape_blocks(&row->shape), all)
               ? 2 * (uint64_t)lround(active / 2)
               : 0;
}

/* DRAM and the L2 cache are the whole GPU's. The other units are in the SMs. */
static void scale(struct gp_metrics *metrics, double factor)
{
    for (int metric = 0; metric < GP_METRIC_COUNT; metric++)
        if (metric != GP_METRIC_dram && metric != GP_METRIC_l2 && !isnan(metrics->of[metric]))
            metrics->of[metric] = fmin(metrics->of[metric] * factor, 1);
}

static void narrow(struct gp_analysis *analysis, struct gp_kernel_row *row, uint64_t sms)
{
    struct gp_kernel_counters *counters = GP_POOL_NEW(&analysis->pool, struct gp_kernel_counters);
    struct gp_gpu *part = GP_POOL_NEW(&analysis->pool, struct gp_gpu);
    *counters = *row->counters;
    *part = *counters->gpu;
    scale(&counters->of_launch, gp_ratio(part->limits.sms, sms));
    scale(&counters->while_running, gp_ratio(part->limits.sms, sms));
    part->limits.sms = sms;
    counters->gpu = part;
    struct gp_occupancy fit = gp_occupancy_of(&part->limits, &row->shape);
    row->counters = counters;
    row->metrics = counters->of_launch;
    row->occupancy.resident = fit.resident;
    row->occupancy.waves = fit.waves;
    row->occupancy.tail = fit.tail;
}

void gp_green_contexts_join(struct gp_analysis *analysis)
{
    gp_kernel_contexts contexts = GP_ROWS_OF(&analysis->tables, gp_kernel_context);
    GP_EACH (each, contexts) {
        struct gp_kernel_row *row = analysis->kernels_by_type.items[(*each)->type->id.n];
        uint64_t sms = (*each)->sms ? (*each)->sms : sms_by_counters(row);
        if (sms && sms < row->counters->gpu->limits.sms &&
            (*each)->launches > row->durations.count / 2)
            narrow(analysis, row, sms);
    }
}
