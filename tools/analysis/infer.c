#include "analysis/infer.h"

#include "analysis/bounds.h"
#include "base/text.h"

#include <math.h>

/* No unit gets up to speed in a kernel shorter than the first; streaming takes the second. */
#define TOO_BRIEF (6 * GP_US)
#define LONG_ENOUGH (15 * GP_US)
#define LARGE_PRODUCT (150 * GP_US)

enum family { OTHER, THIN_PRODUCT, PRODUCT, STREAMING };

static const struct {
    const char *pattern;
    enum family family;
} families[] = {
    {"@(*gemv*|nvjet_*_+([0-9])x@(8|16)_+([0-9])x+([0-9])_*)", THIN_PRODUCT},
    {"@(*gemm*|nvjet_*|*xmma*|*cutlass*|*matmul*|triton_tem_*)", PRODUCT},
    {"@(vectorized_elementwise_kernel*|multi_tensor_apply_kernel*|vectorized_layer_norm*|"
     "fused_dropout_kernel_vec*|reduce_kernel*|triton_poi_*|CatArrayBatchedCopy_vectorized*)",
     STREAMING},
};

static enum family family_of(const struct gp_kernel_row *row)
{
    for (size_t i = 0; i < GP_COUNT(families); i++)
        if (strlen(row->name) < 512 && gp_text_matches(families[i].pattern, row->name, true))
            return families[i].family;
    return OTHER;
}

struct gp_clues gp_infer_clues(const struct gp_analysis *analysis)
{
    double tensor_ns = analysis->devices.count ? 0 : NAN;
    uint64_t product_ns = 0;
    GP_EACH (device, analysis->devices)
        tensor_ns +=
            gp_mean_of((*device)->readings.tensor) * (double)GP_OBSERVED(&(*device)->steady);
    GP_EACH (row, analysis->kernels)
        product_ns += family_of(*row) == PRODUCT ? (*row)->steady_ns : 0;
    return (struct gp_clues){product_ns ? tensor_ns / (double)product_ns : NAN,
                             GP_OBSERVED(&analysis->steady)};
}

static void conclude(struct gp_kernel_row *row, enum gp_bound bound, const char *clue)
{
    row->bound = bound;
    row->basis = bound == GP_BOUND_UNKNOWN ? GP_NO_BASIS : GP_INFERRED;
    row->clue = clue;
}

/* One kernel that fills most of the run is nearly all that NVML's readings are of. */
static bool infer_from_readings(const struct gp_clues *clues, struct gp_kernel_row *row)
{
    const struct gp_readings *readings = &row->device->readings;
    double share = gp_ratio(row->steady_ns, clues->steady_ns);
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

void gp_infer_bound(const struct gp_clues *clues, struct gp_kernel_row *row)
{
    double duration = gp_distribution_mean(&row->durations);
    uint64_t blocks = gp_shape_blocks(&row->shape), sms = row->device->limits.sms;
    enum family family = family_of(row);
    if (row->communicates)
        conclude(row, GP_BOUND_COMMUNICATION, "an NCCL kernel");
    else if (duration < TOO_BRIEF)
        conclude(row, GP_BOUND_LATENCY, "too brief to fill the GPU");
    else if (family == THIN_PRODUCT && duration >= LONG_ENOUGH && blocks >= sms / 4)
        conclude(row, GP_BOUND_BANDWIDTH, "a matrix-vector product");
    else if (blocks && blocks <= sms / 2)
        conclude(row, GP_BOUND_LATENCY, "blocks for half the SMs or fewer");
    else if (infer_from_readings(clues, row))
        return;
    else if (family == STREAMING && duration >= LONG_ENOUGH && row->occupancy.waves >= 0.5)
        conclude(row, GP_BOUND_BANDWIDTH, "a large streaming kernel");
    else if (family == PRODUCT &&
             (clues->tensor_in_products >= 0.7
                  ? duration >= LONG_ENOUGH
                  : !(clues->tensor_in_products > 0.05) && duration >= LARGE_PRODUCT))
        conclude(row, GP_BOUND_COMPUTE, "a large matrix product");
    else
        conclude(row, GP_BOUND_UNKNOWN, NULL);
}
