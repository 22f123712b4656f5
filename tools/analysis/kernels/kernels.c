#include "analysis/kernels/kernels.h"

#include "analysis/kernels/bounds.h"
#include "analysis/kernels/green_contexts.h"
#include "analysis/kernels/inference.h"
#include "analysis/kernels/kernel_groups.h"
#include "analysis/stalls/stalls.h"

static void join_counters(struct gp_kernel_row *row, const struct gp_kernel_counters *counters)
{
    struct gp_occupancy fit = gp_occupancy_of(&counters->gpu->limits, &row->shape);
    row->counters = counters;
    row->metrics = counters->of_launch;
    row->samples = counters->samples;
    row->pooled_share = counters->pooled_share;
    row->error = counters->error;
    row->occupancy = (struct gp_kernel_occupancy){
        fit.theoretical, counters->occupancy, fit.limiter, fit.blocks, fit.waves,
        fit.tail,        .known = fit.known,  fit.resident};
}

static void join_steady_times(struct gp_analysis *analysis)
{
    gp_kernel_times times = GP_ROWS_OF(gp_phase_tables(analysis), gp_kernel_time);
    uint64_t *total = &analysis->steady->kernel_ns;
    GP_EACH (row, analysis->kernels) {
        (*row)->steady_ns = (*row)->steady_count = 0;
        (*row)->example = (*row)->last_launch;
    }
    GP_EACH (each, times) {
        const struct gp_kernel_time *time = *each;
        struct gp_kernel_row *row = analysis->kernels_by_type.items[time->type->id.n];
        *total += row->steady_ns = time->ns;
        analysis->steady->operations += row->steady_count = time->count;
        row->example = time->count ? time->first : row->example;
    }
    /* Kernels that ran only during start-up have nothing else to be judged by. */
    if (!*total && gp_stands_for_the_job(analysis)) {
        GP_EACH (row, analysis->kernels) {
            *total += (*row)->steady_ns = (*row)->own_ns;
            (*row)->steady_count = (*row)->durations.count;
        }
    }
    analysis->steady_kernels = (gp_kernel_rows){0};
    GP_EACH (row, analysis->kernels) {
        (*row)->share = gp_ratio((*row)->steady_ns, *total);
        if ((*row)->steady_ns)
            *GP_ADD(analysis->steady_kernels) = *row;
    }
    GP_SORT(analysis->steady_kernels, gp_most_steady_time_first);
    gp_pool_keep(&analysis->pool, analysis->steady_kernels.items);
}

static double pooled_share_of(const struct gp_analysis *analysis)
{
    struct gp_mean share = {0};
    GP_EACH (row, analysis->steady_kernels)
        gp_mean_add(&share, (*row)->basis == GP_MEASURED ? (*row)->pooled_share : 0,
                    (double)(*row)->steady_ns);
    return gp_mean_of(share);
}

/* What is the same in every phase. */
static void join_run(struct gp_analysis *analysis)
{
    analysis->kernel_groups = GP_ROWS_OF(&analysis->tables, gp_kernel_group);
    GP_EACH (row, analysis->kernels)
        *GP_AT(analysis->kernels_by_type, (*row)->type->id.n) = *row;
    gp_pool_keep(&analysis->pool, analysis->kernels_by_type.items);
    gp_kernel_counterss counters = GP_ROWS_OF(&analysis->tables, gp_kernel_counters);
    GP_EACH (each, counters)
        join_counters(analysis->kernels_by_type.items[(*each)->type->id.n], *each);
    gp_kernel_stalls_join(analysis);
    gp_infer_patterns(analysis);
    gp_green_contexts_join(analysis);
}

void gp_kernels_join(struct gp_analysis *analysis)
{
    if (!analysis->kernels_by_type.count)
        join_run(analysis);
    join_steady_times(analysis);
}

void gp_kernels_conclude(struct gp_analysis *analysis)
{
    gp_bounds_conclude(analysis);
    gp_kernel_groups_join(analysis);
    analysis->trust->measured_share =
        gp_ratio(analysis->steady->measured_ns, analysis->steady->kernel_ns);
    analysis->trust->pooled_share = pooled_share_of(analysis);
}
