#include "analysis/kernels/inference.h"

#include "analysis/roofline/known_kernels.h"
#include "base/names/kernel_traits.h"
#include "base/text.h"
#include "hardware/calibration.h"
#include "hardware/gpus.h"

#define FEW_WAVES 0.25

/* Finer than a family, and only for the kernels whose bound follows from it. Each was right for 90%
 * of its time on real jobs (bench/inference.c). Most reductions and convolutions were not. */
enum pattern { OTHER, THIN_PRODUCT, PRODUCT, TILED_PRODUCT, STREAMING };

static enum pattern pattern_named(const char *name)
{
    const char *gemv = strcasestr(name, "gemv");
    if ((gemv && gemv < name + strcspn(name, "<")) ||
        gp_text_matches("nvjet_?(sm+([0-9])_)+([a-z])_+([0-9])x@(8|16)_*", name, true))
        return THIN_PRODUCT;
    if (gp_text_matches("nvjet_?(sm+([0-9])_)+([a-z])_[1-9][0-9][0-9]x[1-9][0-9][0-9]_*", name,
                        false))
        return TILED_PRODUCT;
    if (gp_text_starts(name, "nvjet_") || strstr(name, "simt_sgemm"))
        return PRODUCT;
    return gp_text_starts(name, "vectorized_elementwise_kernel") ||
                   gp_text_starts(name, "multi_tensor_apply_kernel") ||
                   gp_text_starts(name, "triton_poi_") || gp_text_starts(name, "triton_red_") ||
                   gp_text_matches("@(loop_*|input_*reduce_)fusion*", name, false)
               ? STREAMING
               : OTHER;
}

void gp_infer_patterns(struct gp_analysis *analysis)
{
    GP_EACH (group, analysis->kernel_groups) {
        (*group)->pattern = pattern_named((*group)->short_name);
        (*group)->known = gp_known_kernel_named((*group)->name);
    }
}

struct gp_clues gp_infer_clues(const struct gp_analysis *analysis)
{
    double tensor_ns = analysis->devices.count ? 0 : NAN;
    uint64_t product_ns = 0;
    GP_EACH (device, analysis->devices)
        tensor_ns += gp_mean_of((*device)->readings.tensor) *
                     (double)GP_OBSERVED(&(*device)->steady_split_ns);
    GP_EACH (row, analysis->steady_kernels)
        product_ns += (*row)->group->traits & GP_TRAIT_PRODUCT ? (*row)->steady_ns : 0;
    return (struct gp_clues){analysis, product_ns ? tensor_ns / (double)product_ns : NAN};
}

static void conclude(struct gp_kernel_row *row, enum gp_bound bound, const char *clue)
{
    row->bound = bound;
    row->basis = bound == GP_BOUND_UNKNOWN ? GP_NO_BASIS : GP_INFERRED;
    row->clue = clue;
}

static void conclude_from_shapes(struct gp_kernel_row *row)
{
    row->bound = row->computed;
    row->basis = GP_COMPUTED;
    row->clue = row->bound == GP_BOUND_COMPUTE ? "its operator's FLOPs are near the peak"
                : row->bound == GP_BOUND_BANDWIDTH
                    ? "its operator's bytes are near the peak"
                    : "its operator's FLOPs and bytes are far from the peaks";
}

/* One kernel that fills most of the run is nearly all that NVML's readings are of. */
static bool infer_from_readings(const struct gp_clues *clues, struct gp_kernel_row *row)
{
    const struct gp_readings *readings =
        &gp_device_row_of(clues->analysis, row->counters->gpu)->readings;
    double share = gp_ratio(row->steady_ns, GP_OBSERVED(&clues->analysis->steady->split));
    double dram = gp_mean_of(readings->dram) / share, tensor = gp_mean_of(readings->tensor) / share;
    if (!(share >= 0.8 && share <= 1.05) || readings->processes > 1)
        return false;
    if (fmax(dram, tensor) >= 0.7)
        conclude(row, dram > tensor ? GP_BOUND_BANDWIDTH : GP_BOUND_COMPUTE,
                 dram > tensor ? "NVML shows DRAM busy" : "NVML shows tensor cores busy");
    else if (gp_mean_of(readings->occupancy) / share < 0.1 && fmax(dram, tensor) < 0.5)
        conclude(row, GP_BOUND_LATENCY, "NVML shows few warps and little traffic");
    else
        return false;
    return true;
}

static bool infer_from_grid(const struct gp_clues *clues, struct gp_kernel_row *row)
{
    const struct gp_device *gpu = &row->counters->gpu->limits;
    const struct gp_calibration *fitted = gp_calibration_of(gpu);
    struct gp_grid_bytes moved = gp_known_kernel_bytes(row);
    double ns = gp_kernel_mean_ns(row);
    if (!(moved.bytes > 0) || ns < (moved.only_moves ? fitted->too_brief_ns : fitted->streaming_ns))
        return false;
    double use = moved.bytes / (ns + fitted->kernel_ramp_ns) * 1e9 /
                 gp_gpu_peaks(gp_text(clues->analysis->job, gpu->name), gpu).bytes;
    /* Past the peak, an operand was broadcast or some threads had nothing to move. */
    if (use >= fitted->computed_bandwidth && use <= 1)
        conclude(row, GP_BOUND_BANDWIDTH, "by its types and its grid, its bytes are near the peak");
    else if (moved.only_moves && use < fitted->computed_latency)
        conclude(row, GP_BOUND_LATENCY,
                 "it only moves data, and by its grid far less than the peak");
    else
        return false;
    return true;
}

/* Where shapes or NVML show a product's rate, that comes before its name. */
static bool may_compute_at_the_peak(const struct gp_clues *clues, const struct gp_kernel_row *row)
{
    double least = gp_calibration_of(&row->counters->gpu->limits)->busy_product;
    if (!isnan(row->compute_use))
        return row->compute_use >= least;
    bool on_tensor_cores = row->group->traits & (GP_TRAIT_NARROW | GP_TRAIT_TF32);
    return !(on_tensor_cores && clues->tensor_in_products > 0.05 &&
             clues->tensor_in_products < least);
}

static bool infer_from_known(const struct gp_clues *clues, struct gp_kernel_row *row)
{
    const char *clue;
    enum gp_bound bound = gp_known_kernel_bound(row->group->known, row, &clue);
    bool by_flops =
        (row->group->traits & (GP_TRAIT_PRODUCT | GP_TRAIT_STRIDED)) == GP_TRAIT_PRODUCT;
    if (!bound || (bound == GP_BOUND_COMPUTE && by_flops && !may_compute_at_the_peak(clues, row)))
        return false;
    conclude(row, bound, clue);
    return true;
}

/* cuDNN's batch norms for NCHW have a block for each channel. Other kernels can fill DRAM or the
 * tensor cores with so few blocks. */
static bool has_few_channels(const struct gp_kernel_row *row)
{
    return row->occupancy.waves > 0 && row->occupancy.waves <= FEW_WAVES &&
           gp_text_matches("bn_*_1C11_kernel*", row->short_name, false);
}

void gp_infer_bound(const struct gp_clues *clues, struct gp_kernel_row *row)
{
    const struct gp_calibration *fitted = gp_calibration_of(&row->counters->gpu->limits);
    double duration = gp_kernel_mean_ns(row);
    uint64_t blocks = gp_shape_blocks(&row->shape), sms = row->counters->gpu->limits.sms;
    enum pattern pattern = row->group->pattern;
    if (row->type->communicates)
        conclude(row, GP_BOUND_COMMUNICATION,
                 strcasestr(row->name, "nccl") ? "an NCCL kernel" : "by its name");
    else if (row->computed)
        conclude_from_shapes(row);
    else if (duration < fitted->too_brief_ns)
        conclude(row, GP_BOUND_LATENCY, "too brief to fill the GPU");
    else if (row->by_similar_calls)
        conclude(row, row->by_similar_calls, "by the shapes of the same call in other steps");
    else if (pattern == THIN_PRODUCT && duration >= fitted->streaming_ns && blocks >= sms / 4)
        conclude(row, GP_BOUND_BANDWIDTH, "a matrix-vector product");
    else if (blocks && blocks <= sms / 2)
        conclude(row, GP_BOUND_LATENCY, "blocks for half the SMs or fewer");
    else if (row->group->traits & GP_TRAIT_MISALIGNED && duration >= fitted->tiled_product_ns)
        conclude(row, GP_BOUND_BANDWIDTH,
                 "a matrix product with unaligned rows, whose narrow loads keep the L1 busy");
    else if (infer_from_readings(clues, row) || infer_from_grid(clues, row) ||
             infer_from_known(clues, row))
        return;
    else if (pattern == STREAMING && duration >= fitted->streaming_ns &&
             row->occupancy.waves >= 0.5)
        conclude(row, GP_BOUND_BANDWIDTH, "a large streaming kernel");
    else if (((pattern == PRODUCT && duration >= fitted->large_product_ns) ||
              (pattern == TILED_PRODUCT && duration >= fitted->tiled_product_ns)) &&
             may_compute_at_the_peak(clues, row))
        conclude(row, GP_BOUND_COMPUTE, "a large matrix product");
    else if (has_few_channels(row))
        conclude(row, GP_BOUND_LATENCY, "a batch norm with too few channels to fill the GPU");
    else
        conclude(row, GP_BOUND_UNKNOWN, NULL);
}
