#include "analysis/kernels/kernel_groups.h"

/* A group that did not run in the phase is judged by the whole run. */
static uint64_t weight_of(const struct gp_kernel_row *row)
{
    return row->group->steady_ns ? row->steady_ns : row->own_ns;
}

static void choose_bound(struct gp_kernel_group *group)
{
    uint64_t total = 0, ns[GP_BOUND_COUNT] = {0}, measured_ns[GP_BOUND_COUNT] = {0};
    enum gp_bound bound = group->rows.items[0]->bound;
    GP_EACH (each, group->rows) {
        const struct gp_kernel_row *row = *each;
        total += weight_of(row);
        ns[row->bound] += weight_of(row);
        measured_ns[row->bound] += row->basis == GP_MEASURED ? weight_of(row) : 0;
        bound = ns[row->bound] > ns[bound] ? row->bound : bound;
    }
    bool measured = 2 * measured_ns[bound] >= ns[bound];
    const struct gp_kernel_row *typical = group->rows.items[0];
    uint64_t most = 0;
    GP_EACH (row, group->rows)
        if ((*row)->bound == bound && ((*row)->basis == GP_MEASURED) == measured &&
            weight_of(*row) > most)
            most = weight_of(typical = *row);
    group->typical = typical;
    group->bound = bound;
    group->basis = typical->basis;
    group->bound_share = gp_ratio(ns[bound], total);
}

/* A unit is named only if it is the busiest in every shape that the mean is of. */
static void average_throughputs(struct gp_kernel_group *group)
{
    struct gp_mean sm = {0}, memory = {0}, pooled = {0};
    group->sm_unit = group->typical->sm_unit;
    group->memory_unit = group->typical->memory_unit;
    GP_EACH (each, group->rows) {
        const struct gp_kernel_row *row = *each;
        if (group->basis != GP_MEASURED || row->basis != GP_MEASURED ||
            row->bound != group->bound || !weight_of(row))
            continue;
        gp_mean_add(&sm, row->sm_throughput, (double)weight_of(row));
        gp_mean_add(&memory, row->memory_throughput, (double)weight_of(row));
        gp_mean_add(&pooled, row->pooled_share, (double)weight_of(row));
        group->sm_unit = row->sm_unit == group->sm_unit ? row->sm_unit : "SM";
        group->memory_unit = row->memory_unit == group->memory_unit ? row->memory_unit : "memory";
    }
    group->pooled_share = gp_mean_of(pooled);
    group->sm_throughput = gp_mean_of(sm);
    group->memory_throughput = gp_mean_of(memory);
}

static int by_steady_time(const void *a, const void *b)
{
    const struct gp_kernel_group *x = *(struct gp_kernel_group *const *)a,
                                 *y = *(struct gp_kernel_group *const *)b;
    return x->steady_ns != y->steady_ns ? GP_ORDER(y->steady_ns, x->steady_ns)
                                        : GP_ORDER(x->rows.items[0]->id, y->rows.items[0]->id);
}

void gp_kernel_groups_join(struct gp_analysis *analysis)
{
    analysis->steady_groups = (gp_kernel_groups){0};
    GP_EACH (each, analysis->kernel_groups) {
        struct gp_kernel_group *group = *each;
        group->steady_ns = group->steady_count = 0;
        GP_EACH (row, group->rows) {
            group->steady_ns += (*row)->steady_ns;
            group->steady_count += (*row)->steady_count;
        }
        group->share = gp_ratio(group->steady_ns, analysis->steady->kernel_ns);
        analysis->steady->family_ns[group->family] += group->steady_ns;
        choose_bound(group);
        average_throughputs(group);
        if (group->steady_ns)
            *GP_ADD(analysis->steady_groups) = group;
    }
    GP_SORT(analysis->steady_groups, by_steady_time);
    gp_pool_keep(&analysis->pool, analysis->steady_groups.items);
}
