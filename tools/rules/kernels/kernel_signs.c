#include "rules/kernels/kernel_signs.h"

#include "analysis/kernels/bounds.h"
#include "base/names/kernel_traits.h"
#include "hardware/calibration.h"

#include <math.h>

enum { FIRST_WITH_TENSOR_CORES = 7 };

#define IDLE_UNIT 0.1
#define LITTLE_USED 0.4

const char *gp_useful_peak(const struct gp_kernel_row *row)
{
    const double *of = row->metrics.of;
    return row->basis != GP_MEASURED || row->traffic.waste ? NULL
           : of[GP_METRIC_tensor] >= GP_AT_CEILING         ? "tensor cores"
           : of[GP_METRIC_dram] >= GP_AT_CEILING           ? "DRAM"
                                                           : NULL;
}

static bool has_word(const char *name, const char *const *words)
{
    while (*words && !strstr(name, *words))
        words++;
    return *words;
}

bool gp_leaves_tensor_cores_idle(const struct gp_kernel_row *row)
{
    static const char *const plain[] = {"sgemm", "f32f32_f32f32", "scudnn", NULL},
                             *const tensor[] = {"tf32", "tensorop", "wmma", NULL};
    const struct gp_device *gpu = &row->counters->gpu->limits;
    const double *of = row->metrics.of;
    if (gpu->major < FIRST_WITH_TENSOR_CORES || of[GP_METRIC_tensor] >= IDLE_UNIT ||
        of[GP_METRIC_dram] >= GP_FAR_FROM_CEILING ||
        gp_distribution_mean(&row->durations) < gp_calibration_of(gpu)->streaming_ns)
        return false;
    if (has_word(row->name, plain))
        return !has_word(row->name, tensor);
    if (!(of[GP_METRIC_tensor] < IDLE_UNIT && of[GP_METRIC_fp32] >= 2 * IDLE_UNIT))
        return false;
    return row->group->family == GP_FAMILY_MATRIX_PRODUCT;
}

bool gp_is_slow_product(const struct gp_kernel_row *row)
{
    return !(row->group->traits & GP_TRAIT_NARROW) && gp_leaves_tensor_cores_idle(row);
}

bool gp_is_fallback_product(const struct gp_kernel_row *row)
{
    return row->group->traits & GP_TRAIT_NARROW && gp_leaves_tensor_cores_idle(row);
}

bool gp_is_tf32_product(const struct gp_kernel_row *row)
{
    return row->group->traits & GP_TRAIT_TF32;
}

bool gp_wastes_traffic(const struct gp_kernel_row *row)
{
    const double *of = row->metrics.of;
    return !row->traffic.waste && !row->traffic.knows_widths && row->basis == GP_MEASURED &&
           row->bound == GP_BOUND_BANDWIDTH && of[GP_METRIC_dram] < LITTLE_USED &&
           of[GP_METRIC_issue] < LITTLE_USED && !(of[GP_METRIC_tensor] >= IDLE_UNIT) &&
           !(of[GP_METRIC_shared] >= LITTLE_USED);
}

bool gp_is_warp_specialised(const struct gp_kernel_row *row)
{
    static const char *const words[] = {"nvjet",         "warpspecialized", "WarpSpecialized",
                                        "warpgroupsize", "_wgmma_",         NULL};
    GP_EACH (stall, row->stalls)
        if (!strcmp(stall->reason, "gmma") || !strcmp(stall->reason, "warpgroup_arrive"))
            return true;
    return has_word(row->name, words);
}

bool gp_latency_may_be_dram(const struct gp_kernel_row *row)
{
    return row->basis == GP_MEASURED && row->bound == GP_BOUND_LATENCY &&
           isnan(row->metrics.of[GP_METRIC_dram]);
}
