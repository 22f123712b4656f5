#include "analysis/kernels/bounds.h"

#include "analysis/kernels/inference.h"

#include <math.h>

#define CLEARLY_APART 0.1
#define SHORTEST_SAMPLED (15 * GP_US)

struct unit {
    enum gp_metric metric;
    const char *name;
};

/* A pipe comes before issue, and shared memory before the L1 that it is part of, so that where two
 * are about level the more telling one is named. */
static const struct unit compute_units[] = {{GP_METRIC_tensor, "tensor"},
                                            {GP_METRIC_fp64, "FP64"},
                                            {GP_METRIC_fp32, "FP32"},
                                            {GP_METRIC_alu, "integer"},
                                            {GP_METRIC_special, "special functions"},
                                            {GP_METRIC_issue, "issue"}};
static const struct unit memory_units[] = {{GP_METRIC_dram, "DRAM"},
                                           {GP_METRIC_l2, "L2"},
                                           {GP_METRIC_shared, "shared memory"},
                                           {GP_METRIC_l1, "L1"}};

enum gp_bound gp_bound_by_throughput(double compute, double memory)
{
    double larger = fmax(compute, memory);
    if (larger < GP_FAR_FROM_CEILING)
        return GP_BOUND_LATENCY;
    if (larger < GP_AT_CEILING && fabs(compute - memory) < CLEARLY_APART)
        return GP_BOUND_BALANCED;
    return compute > memory ? GP_BOUND_COMPUTE : GP_BOUND_BANDWIDTH;
}

static double busiest(const double *metrics, const struct unit *units, size_t count,
                      const char **name)
{
    double largest = NAN;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, metrics[units[i].metric]);
    for (size_t i = count; i-- > 0;)
        if (metrics[units[i].metric] >= 0.92 * largest)
            *name = units[i].name;
    return largest;
}

static bool measure(struct gp_kernel_row *row)
{
    double pipe = busiest(row->metrics.of, compute_units, GP_COUNT(compute_units), &row->sm_unit);
    /* These two are sampled in a later pass, and are no part of the first one's SM throughput. */
    double later = fmax(row->traffic.address_unit, row->traffic.load_store_pipe);
    if (later > pipe) {
        pipe = later;
        row->sm_unit = later == row->traffic.address_unit ? "address unit" : "load/store pipe";
    }
    row->sm_throughput = fmax(row->metrics.of[GP_METRIC_sm], pipe);
    row->memory_throughput =
        busiest(row->metrics.of, memory_units, GP_COUNT(memory_units), &row->memory_unit);
    if (pipe < 0.8 * row->sm_throughput || pipe < 0.01)
        row->sm_unit = "SM"; /* none stands out, or it is one that is not sampled by itself */
    if (isnan(row->sm_throughput) || isnan(row->memory_throughput))
        return false;

    row->bound = gp_bound_by_throughput(row->sm_throughput, row->memory_throughput);
    row->basis = GP_MEASURED;
    /* Tensor cores read their operands from shared memory, which is then as busy as they are. */
    if (row->metrics.of[GP_METRIC_tensor] >= GP_AT_CEILING &&
        row->memory_throughput - row->sm_throughput < CLEARLY_APART / 2 &&
        row->metrics.of[GP_METRIC_shared] >= 0.92 * row->memory_throughput) {
        row->bound = GP_BOUND_COMPUTE;
        return true;
    }
    /* The two figures share most of their error, so they move against each other by only half. */
    for (int up = -1; up <= 1; up += 2)
        row->borderline |=
            gp_bound_by_throughput(row->sm_throughput + up * row->error,
                                   row->memory_throughput + up * row->error) != row->bound ||
            gp_bound_by_throughput(row->sm_throughput + up * row->error / 2,
                                   row->memory_throughput - up * row->error / 2) != row->bound;
    if (row->bound == GP_BOUND_LATENCY && isnan(row->metrics.of[GP_METRIC_sm])) {
        /* A pipe at half rate is at 60% once a third of the issue slots feed it. */
        row->borderline |= isnan(row->metrics.of[GP_METRIC_fp64]) &&
                           row->metrics.of[GP_METRIC_issue] >= GP_FAR_FROM_CEILING / 2;
        row->borderline |= row->metrics.of[GP_METRIC_l2] >= GP_FAR_FROM_CEILING / 3;
        row->note = "this chip's counters do not cover every unit";
    }
    return true;
}

static const char *why_unmeasured(const struct gp_kernel_row *row)
{
    if (!row->counters->gpu_was_sampled)
        return "no counters";
    if (row->counters->gpu_was_shared)
        return "another process was using the GPU";
    if (row->counters->shared_samples)
        return "it overlapped other work whenever it was sampled";
    return gp_kernel_mean_ns(row) < SHORTEST_SAMPLED
               ? "too short to sample"
               : "it never ran while the counters were sampled";
}

static unsigned occupancy_flags(const struct gp_kernel_row *row)
{
    const struct gp_kernel_occupancy *occupancy = &row->occupancy;
    unsigned flags = row->local_bytes ? GP_LOCAL_MEMORY : 0;
    if (!occupancy->known)
        return flags;
    if (gp_shape_threads(&row->shape) % 32)
        flags |= GP_SMALL_BLOCKS;
    /* With half a wave or less, no limit on an SM is even reached. */
    if (occupancy->waves <= 0.5 || gp_shape_blocks(&row->shape) < row->counters->gpu->limits.sms)
        return flags | GP_FEW_BLOCKS;
    if (occupancy->theoretical < 0.8)
        flags |= occupancy->limiter == GP_BY_REGISTERS       ? GP_MANY_REGISTERS
                 : occupancy->limiter == GP_BY_SHARED_MEMORY ? GP_MUCH_SHARED
                 : occupancy->limiter == GP_BY_BLOCKS_PER_SM ? GP_SMALL_BLOCKS
                                                             : 0;
    if (occupancy->waves > 1 && occupancy->waves < 5 && occupancy->tail >= 0.15)
        flags |= GP_TAIL_WAVE;
    if (occupancy->achieved < occupancy->theoretical * fmin(occupancy->waves, 1) - 0.1)
        flags |= GP_UNDERACHIEVED;
    return flags;
}

void gp_bounds_conclude(struct gp_analysis *analysis)
{
    struct gp_clues clues = gp_infer_clues(analysis);
    GP_EACH (each, analysis->kernels) {
        struct gp_kernel_row *row = *each;
        row->borderline = false;
        row->note = row->clue = NULL;
        bool measured = measure(row) && !row->type->communicates;
        if (!measured) {
            row->note = row->type->communicates ? NULL : why_unmeasured(row);
            row->borderline = false;
            row->sm_unit = row->memory_unit = NULL;
            gp_infer_bound(&clues, row);
        }
        /* Low occupancy harms only a kernel that waits: a matmul is fine at 14%. */
        row->occupancy.flags =
            occupancy_flags(row) & (row->bound == GP_BOUND_LATENCY ? ~0u : GP_LOCAL_MEMORY);
        analysis->steady->bound_ns[row->bound] += row->steady_ns;
        analysis->steady->measured_ns += measured ? row->steady_ns : 0;
    }
}
