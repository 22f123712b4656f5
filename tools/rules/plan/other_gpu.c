#include "rules/plan/other_gpu.h"

#include "base/error.h"
#include "base/names/kernel_traits.h"
#include "hardware/gpus.h"
#include "rules/kernels/kernel_signs.h"

#include <math.h>

/* A kernel at a ceiling is taken to reach the other GPU's to within this. */
#define NEARLY 1.15

/* GPUs with no published FP64 peak have one unit in this many. */
enum { FP32_FOR_FP64 = 64 };

struct gpu {
    struct gp_peaks peaks;
    double sms;
};

static double peak_of(const struct gpu *gpu, enum gp_arithmetic type)
{
    const double *flops = gpu->peaks.flops;
    return !isnan(flops[type]) ? flops[type]
                               : flops[GP_FP32] / (type == GP_FP64 ? FP32_FOR_FP64 : 1);
}

static enum gp_arithmetic arithmetic_of(const struct gp_kernel_row *row)
{
    enum gp_family family = row->group->family;
    bool multiplies = row->group->traits & GP_TRAIT_PRODUCT || family == GP_FAMILY_ATTENTION;
    return row->group->traits & GP_TRAIT_FP64                ? GP_FP64
           : gp_is_tf32_product(row)                         ? GP_TF32
           : multiplies && !gp_leaves_tensor_cores_idle(row) ? GP_TENSOR_16
                                                             : GP_FP32;
}

/* The ratios are of the kernel's time there to its time here. The unit that it uses second most may
 * be the limit there. */
static struct gp_step_change change_of(const struct gp_kernel_row *row, const struct gpu *here,
                                       const struct gpu *there)
{
    enum gp_arithmetic type = arithmetic_of(row);
    double by_compute = peak_of(here, type) / peak_of(there, type),
           by_dram = here->peaks.bytes / there->peaks.bytes, by_sms = here->sms / there->sms,
           dram = row->metrics.of[GP_METRIC_dram], likely;
    double needed = fmax(row->sm_throughput * by_compute, dram * by_dram);
    bool at_ceiling = row->bound >= GP_BOUND_COMPUTE && row->bound <= GP_BOUND_BALANCED;
    if (at_ceiling && row->basis == GP_MEASURED)
        likely = fmax(needed, row->memory_throughput > dram ? row->memory_throughput * by_sms : 0) /
                 fmax(row->sm_throughput, row->memory_throughput);
    else if (at_ceiling)
        likely = row->bound == GP_BOUND_COMPUTE ? by_compute : by_dram;
    else if (row->bound == GP_BOUND_LATENCY)
        likely = fmax(needed, row->occupancy.waves > 1 ? by_sms : 1);
    else
        likely = sqrt(by_compute * by_dram);
    double slowest = at_ceiling ? pow(NEARLY, fabs(likely - 1) > 0.01) * likely
                                : fmax(likely, fmax(by_compute, by_dram)),
           fastest =
               at_ceiling ? likely * likely / slowest : fmin(likely, fmin(by_compute, by_dram));
    return (struct gp_step_change){
        GP_TARGET_KERNELS, {1 - slowest, 1 - likely, 1 - fastest}, .kernel = row->type};
}

static bool is_known(const struct gpu *gpu)
{
    return gpu->sms > 0 && gpu->peaks.bytes > 0 && gpu->peaks.flops[GP_FP32] > 0;
}

/* A name that several cards share stands for the one with the fastest memory. */
static bool find_gpu(const char *name, struct gpu *gpu)
{
    static const char *const endings[] = {"", " SXM 80GB", " 80GB HBM3"};
    struct gp_device device;
    if (!gp_gpu_named(name, &device) || !device.sms) {
        char *names = gp_gpu_names();
        *strstr(names, ", sm_") = '\0';
        gp_error("--gpu %s: that GPU is not known; give one of %s.", name, names);
        free(names);
        return false;
    }
    for (size_t i = 0; i < GP_COUNT(endings) && !is_known(gpu); i++) {
        char *whole = gp_format("%s%s", name, endings[i]);
        *gpu = (struct gpu){gp_gpu_peaks(whole, &device), (double)device.sms};
        free(whole);
    }
    return is_known(gpu) || gp_error("--gpu %s: some of its peak rates are not known.", name);
}

bool gp_changes_for_gpu(const struct gp_analysis *analysis, const char *name,
                        gp_step_changes *changes, char **words)
{
    const struct gp_device *own = &analysis->devices.items[0]->gpu->limits;
    const char *own_name = gp_text(analysis->job, own->name);
    struct gpu here = {gp_gpu_peaks(own_name, own), (double)own->sms}, there = {0};
    if (!find_gpu(name, &there))
        return false;
    if (!is_known(&here))
        return gp_error("--gpu %s: the peak rates of the recorded GPU (%s) are not known.", name,
                        *own_name ? own_name : "unnamed in the trace");
    uint64_t unknown_ns = 0;
    GP_EACH (row, analysis->steady_kernels) {
        if ((*row)->type->communicates)
            continue;
        *GP_ADD(*changes) = change_of(*row, &here, &there);
        unknown_ns += (*row)->bound == GP_BOUND_UNKNOWN ? (*row)->steady_ns : 0;
    }
    gp_append(words, "GPU %s (%.0f TFLOP/s in 16 bits, %.0f GB/s", name,
              there.peaks.flops[GP_TENSOR_16] / 1e12, there.peaks.bytes / 1e9);
    if (unknown_ns > analysis->steady->kernel_ns / 10)
        gp_append(words, "; the bound of %s of kernel time is not known",
                  GP_SHARE(gp_ratio(unknown_ns, analysis->steady->kernel_ns)));
    gp_append(words, ")");
    return true;
}
