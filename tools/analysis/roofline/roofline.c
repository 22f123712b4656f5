#include "analysis/roofline/roofline.h"

#include "analysis/kernels/bounds.h"
#include "analysis/roofline/similar_calls.h"
#include "analysis/roofline/work.h"
#include "analysis/sources/operators.h"
#include "base/names/kernel_traits.h"
#include "hardware/calibration.h"

#include <math.h>

#define CLEARLY_APART 0.1
#define ONE_WAVE 1.05
#define MANY_WAVES 8

/* Past this share of a peak, the shapes or the peak are wrong, or the data was in a cache. */
#define IMPOSSIBLE 1.1

/* Of an operator's time in one kernel, and of a kernel's time under one bound. */
#define MOSTLY 0.8

/* MFU needs the FLOPs of this much of the time in products. */
#define COVERED 0.9

struct convolution {
    struct gp_input_tensor output, input, weight;
};

struct votes {
    uint64_t ns[GP_BOUND_COUNT];
    struct gp_mean compute;
};

struct join {
    struct gp_analysis *analysis;
    struct gp_peaks peaks;
    gp_operator_rows rows;
    struct gp_similar_calls **similar;
    GP_LIST(struct convolution) convolutions;
    GP_LIST(struct votes) votes; /* by kernel type */
    double product_flops, ns_at_peak;
    uint64_t counted_ns; /* of product kernels */
};

static bool same_sizes(const struct gp_input_tensor *a, const struct gp_input_tensor *b)
{
    for (size_t i = 0; i < a->rank; i++)
        if (a->sizes[i] != b->sizes[i])
            return false;
    return a->rank == b->rank;
}

/* A backward pass is given the gradient of the result, which has the result's shape. */
static void list_convolutions(struct join *join)
{
    GP_EACH (row, join->rows) {
        struct gp_operator_tensors inputs;
        if (!strcmp((*row)->name, "aten::convolution_backward") &&
            gp_operator_tensors_read(&inputs, (*row)->input_shapes, (*row)->types))
            *GP_ADD(join->convolutions) =
                (struct convolution){inputs.at[0], inputs.at[1], inputs.at[2]};
    }
}

static const struct gp_input_tensor *output_of(const struct join *join,
                                               const struct gp_operator_tensors *inputs)
{
    const struct gp_input_tensor *found = NULL;
    GP_EACH (each, join->convolutions) {
        if (!same_sizes(&each->input, &inputs->at[0]) || !same_sizes(&each->weight, &inputs->at[1]))
            continue;
        if (found && !same_sizes(found, &each->output))
            return NULL;
        found = &each->output;
    }
    return found;
}

static bool is_product(enum gp_family family)
{
    return family == GP_FAMILY_MATRIX_PRODUCT || family == GP_FAMILY_CONVOLUTION ||
           family == GP_FAMILY_ATTENTION;
}

static const struct gp_kernel_row *kernel_of(const struct gp_analysis *analysis,
                                             const struct gp_operator_kernel *kernel)
{
    return gp_kernel_row_of(analysis, kernel->type->id);
}

/* A float32 product runs in TF32 if its kernel's name says so, or its rate does. */
static double peak_for(const struct join *join, const struct gp_operator_row *row,
                       const struct gp_work *work)
{
    const double *peaks = join->peaks.flops;
    if (work->multiplies && join->analysis->job->options.peak_flops > 0)
        return join->analysis->job->options.peak_flops;
    if (!work->multiplies || work->arithmetic != GP_FP32)
        return peaks[work->arithmetic];
    bool tf32 = row->flops_per_second > IMPOSSIBLE * peaks[GP_FP32];
    GP_EACH (kernel, row->kernels)
        tf32 |= (kernel_of(join->analysis, kernel)->group->traits & GP_TRAIT_TF32) != 0;
    return peaks[tf32 ? GP_TF32 : GP_FP32];
}

/* The kernel that has most of the operator's time, or NULL. */
static const struct gp_operator_kernel *main_kernel(const struct gp_operator_row *row)
{
    return row->kernels.count && (double)row->kernels.items->ns >= MOSTLY * (double)row->gpu_ns
               ? row->kernels.items
               : NULL;
}

/* A call's or a launch's shares of the peaks. */
struct use {
    double compute, memory, ns;
    bool at_most;
};

/* Shapes give the least work that is needed, so a high share of a peak shows a bound. A low one
 * shows latency only in kernels that are known not to be busy with addresses or in the caches. */
static enum gp_bound bound_of(const struct gp_analysis *analysis, struct use use,
                              const struct gp_operator_kernel *kernel)
{
    const struct gp_calibration *fitted =
        gp_calibration_of(&analysis->devices.items[0]->gpu->limits);
    double compute = use.compute, memory = use.memory;
    const struct gp_kernel_row *row = kernel ? kernel_of(analysis, kernel) : NULL;
    unsigned traits = row ? row->group->traits : 0;
    if (use.ns < fitted->too_brief_ns || fmax(compute, memory) > IMPOSSIBLE)
        return GP_BOUND_UNKNOWN;
    bool fills_dram = traits & GP_TRAIT_STRIDED ? memory >= fitted->strided_bandwidth && memory <= 1
                                                : memory >= fitted->computed_bandwidth;
    if (fills_dram && !(compute > memory - CLEARLY_APART) && use.ns >= fitted->streaming_ns)
        return GP_BOUND_BANDWIDTH;
    if (compute >= fitted->computed_compute && compute >= memory + CLEARLY_APART && !use.at_most)
        return GP_BOUND_COMPUTE;
    if (traits & GP_TRAIT_WELL_FED && compute < fitted->idle_product &&
        memory < fitted->idle_product)
        return GP_BOUND_LATENCY;
    /* Other products can keep the caches busy, but not with one wave of blocks at this rate. */
    if (traits & GP_TRAIT_PRODUCT && row->occupancy.waves <= ONE_WAVE &&
        compute < fitted->starved_product && memory < fitted->starved_product)
        return GP_BOUND_LATENCY;
    /* A reduction with a block for every few results spends its time on instructions. */
    bool has_short_rows =
        row && row->group->family == GP_FAMILY_REDUCTION && row->occupancy.waves > MANY_WAVES;
    return traits & GP_TRAIT_LIGHT && !has_short_rows && memory < fitted->computed_latency
               ? GP_BOUND_LATENCY
               : GP_BOUND_UNKNOWN;
}

/* `part` of the operator's work is done by this kernel. */
static void vote(struct join *join, const struct gp_operator_row *row, struct use use,
                 const struct gp_operator_kernel *kernel, double part)
{
    double faster = part * gp_ratio(row->gpu_ns, kernel->ns);
    use = (struct use){use.compute * faster, use.memory * faster,
                       gp_ratio(kernel->ns, kernel->count), use.at_most};
    struct votes *votes = GP_AT(join->votes, kernel->type->id.n);
    enum gp_bound bound = bound_of(join->analysis, use, kernel);
    votes->ns[bound] += kernel->ns;
    gp_similar_calls_add(join->similar, join->analysis, row, kernel, bound);
    if (!isnan(use.compute))
        gp_mean_add(&votes->compute, use.compute, (double)kernel->ns);
}

/* A product's work is done by its product kernel, and not by the conversions round that. A
 * convolution's two gradients are equal work, with a kernel each. */
static void vote_for_product(struct join *join, const struct gp_operator_row *row, struct use use,
                             bool two_products)
{
    const struct gp_operator_kernel *largest[2] = {NULL};
    uint64_t ns = 0;
    GP_EACH (kernel, row->kernels) {
        if (!is_product(kernel_of(join->analysis, kernel)->group->family))
            continue;
        if (!largest[1])
            largest[largest[0] != NULL] = kernel;
        ns += kernel->ns;
    }
    if (!largest[0])
        return;
    bool pair = largest[1] && two_products;
    if (pair && gp_ratio(largest[0]->ns + largest[1]->ns, ns) >= MOSTLY && !use.at_most) {
        vote(join, row, use, largest[0], 0.5);
        vote(join, row, use, largest[1], 0.5);
    } else if (!pair && gp_ratio(largest[0]->ns, ns) >= 2 / 3.0) {
        vote(join, row, use, largest[0], 1);
    }
}

/* A count that does not fit comes from shapes that cannot be real, and is left unknown. */
static uint64_t count_or_zero(double figure)
{
    return figure < 1e19 ? gp_round_down(figure) : 0;
}

static void count_product(struct join *join, const struct gp_operator_row *row,
                          double flops_per_second, double compute_use)
{
    join->product_flops += flops_per_second * (double)row->gpu_ns / 1e9;
    join->ns_at_peak += compute_use * (double)row->gpu_ns;
    GP_EACH (kernel, row->kernels)
        if (is_product(kernel_of(join->analysis, kernel)->group->family))
            join->counted_ns += kernel->ns;
}

/* Kernels are judged by their own times, and the operator by the time that it held the GPU. */
static struct use move_rates_to_elapsed_time(struct gp_operator_row *row)
{
    double side_by_side = row->elapsed_ns ? gp_ratio(row->gpu_ns, row->elapsed_ns) : 1;
    row->flops_per_second *= side_by_side;
    row->bytes_per_second *= side_by_side;
    row->compute_use *= side_by_side;
    row->bandwidth_use *= side_by_side;
    return (struct use){row->compute_use, row->bandwidth_use, gp_ratio(row->elapsed_ns, row->count),
                        row->flops_at_most};
}

static void place(struct join *join, struct gp_operator_row *row)
{
    struct gp_operator_tensors inputs;
    row->flops_per_second = row->bytes_per_second = row->compute_use = row->bandwidth_use = NAN;
    if (!gp_operator_tensors_read(&inputs, row->input_shapes, row->types))
        return;
    struct gp_work work = gp_operator_work(
        row->name, &inputs, gp_operator_needs_output(row->name) ? output_of(join, &inputs) : NULL);
    row->flops = count_or_zero(work.flops);
    row->bytes = count_or_zero(work.bytes);
    row->flops_at_most = work.at_most;
    row->multiplies = work.multiplies;
    /* A copy to or from the host does not run at the rate of the GPU's memory. */
    bool on_device = true;
    GP_EACH (time, row->times)
        on_device &=
            (*time)->key.type || !gp_copy_crosses_the_bus((unsigned)(*time)->key.copy_kind);
    if (!row->count || !on_device)
        return;
    double seconds = gp_ratio(row->gpu_ns, row->count) / 1e9;
    row->flops_per_second = row->flops ? work.flops / seconds : NAN;
    row->bytes_per_second = row->bytes ? work.bytes / seconds : NAN;
    row->compute_use = row->flops_per_second / peak_for(join, row, &work);
    row->bandwidth_use = row->bytes_per_second / join->peaks.bytes;
    if (work.multiplies && row->flops) {
        count_product(join, row, row->flops_per_second, row->compute_use);
        gp_similar_calls_add_product(join->similar, row);
    }

    struct use use = {row->compute_use, row->bandwidth_use, seconds * 1e9, work.at_most};
    const struct gp_operator_kernel *main = main_kernel(row);
    if (work.multiplies)
        vote_for_product(join, row, use, work.two_products);
    else if (main)
        vote(join, row, use, main, gp_ratio(main->ns, row->gpu_ns));
    row->bound = bound_of(join->analysis, move_rates_to_elapsed_time(row), main);
    row->basis = row->bound ? GP_COMPUTED : GP_NO_BASIS;
}

static void place_all(struct join *join)
{
    list_convolutions(join);
    GP_EACH (row, join->rows)
        place(join, *row);
    free(join->convolutions.items);
}

/* Inspected steps have every call's shapes, and they count as warm-up. */
static void learn_from_warmup(const struct join *phase)
{
    struct gp_analysis *analysis = phase->analysis;
    gp_source_times times = GP_ROWS_OF(&analysis->phases[GP_WARMUP_PHASE], gp_source_time);
    struct join warmup = {analysis, phase->peaks, gp_operators_of(analysis, times), phase->similar};
    place_all(&warmup);
    GP_EACH (row, warmup.rows)
        free(*row);
    free(warmup.rows.items);
    free(warmup.votes.items);
}

static void vote_by_similar_calls(struct join *join)
{
    GP_EACH (row, join->rows) {
        if ((*row)->input_shapes)
            continue;
        GP_EACH (kernel, (*row)->kernels) {
            enum gp_bound bound =
                gp_similar_calls_bound(*join->similar, join->analysis, *row, kernel);
            GP_AT(join->votes, kernel->type->id.n)->ns[bound] += bound ? kernel->ns : 0;
        }
    }
}

static void count_by_similar_calls(struct join *join)
{
    GP_EACH (row, join->rows) {
        if ((*row)->input_shapes)
            continue;
        struct gp_product_rate rate = gp_similar_calls_rate(*join->similar, *row);
        if (!isnan(gp_mean_of(rate.flops_per_second)))
            count_product(join, *row, gp_mean_of(rate.flops_per_second),
                          gp_mean_of(rate.compute_use));
    }
}

/* The launches whose shapes are known stand for the rest, if they are at least half. */
static enum gp_bound winner(const struct votes *votes, uint64_t kernel_ns)
{
    uint64_t all = 0;
    for (enum gp_bound bound = 0; bound < GP_BOUND_COUNT; bound++)
        all += votes->ns[bound];
    for (enum gp_bound bound = 0; bound < GP_BOUND_COUNT; bound++)
        if (2 * all >= kernel_ns && gp_ratio(votes->ns[bound], all) >= MOSTLY)
            return bound;
    return GP_BOUND_UNKNOWN;
}

/* A job on several models of GPU has no one peak. */
static struct gp_peaks peaks_of(const struct gp_analysis *analysis)
{
    const struct gp_device *first = &analysis->devices.items[0]->gpu->limits;
    GP_EACH (device, analysis->devices)
        if ((*device)->gpu->limits.name != first->name)
            return gp_gpu_peaks("", &(struct gp_device){0});
    return gp_gpu_peaks(gp_text(analysis->job, first->name), first);
}

void gp_roofline_join(struct gp_analysis *analysis)
{
    struct gp_steady_row *steady = analysis->steady;
    steady->mfu = steady->flops_per_second = NAN;
    steady->mfu_estimated = false;
    if (!analysis->devices.count)
        return;
    struct gp_similar_calls *similar = NULL;
    struct join join = {analysis, peaks_of(analysis), analysis->operators, &similar};
    place_all(&join);
    GP_EACH (row, analysis->kernels) {
        const struct votes *votes = GP_AT(join.votes, (*row)->type->id.n);
        (*row)->computed = winner(votes, (*row)->steady_ns);
        (*row)->compute_use = gp_mean_of(votes->compute);
    }
    learn_from_warmup(&join);
    vote_by_similar_calls(&join);
    GP_EACH (row, analysis->kernels)
        (*row)->by_similar_calls = winner(GP_AT(join.votes, (*row)->type->id.n), (*row)->steady_ns);
    uint64_t product_ns = 0;
    GP_EACH (row, analysis->steady_kernels)
        product_ns += is_product((*row)->group->family) ? (*row)->steady_ns : 0;
    bool is_exact = gp_ratio(join.counted_ns, product_ns) >= COVERED;
    if (!is_exact)
        count_by_similar_calls(&join);
    gp_similar_calls_free(similar);
    if (gp_ratio(join.counted_ns, product_ns) >= COVERED && GP_OBSERVED(&steady->split)) {
        double ns = (double)GP_OBSERVED(&steady->split);
        steady->mfu_estimated = !is_exact;
        steady->mfu = join.ns_at_peak / ns;
        steady->flops_per_second = join.product_flops / ns * 1e9;
    }
    free(join.votes.items);
}

static const char *memory_unit_of(const struct gp_analysis *analysis,
                                  const struct gp_operator_row *row)
{
    GP_EACH (kernel, row->kernels) {
        const struct gp_kernel_row *known = kernel_of(analysis, kernel);
        if (known->bound == GP_BOUND_BANDWIDTH && known->basis == GP_MEASURED)
            return known->memory_unit;
    }
    return NULL;
}

void gp_roofline_take_kernel_bounds(struct gp_analysis *analysis)
{
    GP_EACH (each, analysis->operators) {
        struct gp_operator_row *row = *each;
        struct votes all = {0}, measured = {0};
        GP_EACH (kernel, row->kernels) {
            const struct gp_kernel_row *known = kernel_of(analysis, kernel);
            all.ns[known->bound] += kernel->ns;
            measured.ns[known->bound] += known->basis == GP_MEASURED ? kernel->ns : 0;
        }
        for (enum gp_bound bound = GP_BOUND_UNKNOWN + 1; bound < GP_BOUND_COUNT; bound++) {
            bool is_measured = 2 * measured.ns[bound] > row->gpu_ns;
            if (is_measured || (!row->basis && 2 * all.ns[bound] > row->gpu_ns)) {
                row->bound = bound;
                row->basis = is_measured ? GP_MEASURED : GP_INFERRED;
            }
        }
        if (row->bound == GP_BOUND_BANDWIDTH && row->basis == GP_MEASURED)
            row->memory_unit = memory_unit_of(analysis, row);
    }
}
