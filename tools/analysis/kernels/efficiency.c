#include "analysis/kernels/efficiency.h"

#include "base/error.h"
#include "hardware/gpus.h"

#include <math.h>

/* Over the whole steady state, idle time included: from the kernels' counters if they cover most
 * of its kernel time, else from GPM. */
static double use_of(const struct gp_analysis *analysis, enum gp_metric metric)
{
    struct gp_mean in_kernels = {0}, by_nvml = {0};
    GP_EACH (row, analysis->kernels)
        if (!isnan((*row)->counters->while_running.of[metric]))
            gp_mean_add(&in_kernels, (*row)->counters->while_running.of[metric],
                        (double)(*row)->steady_ns);
    if (in_kernels.weight >= 0.8 * (double)analysis->steady->kernel_ns &&
        analysis->steady->kernel_ns)
        return gp_mean_of(in_kernels) * gp_part_share(&analysis->steady->split, GP_PART_COMPUTE);
    GP_EACH (device, analysis->devices)
        gp_mean_add(&by_nvml,
                    gp_mean_of(metric == GP_METRIC_dram ? (*device)->readings.dram
                                                        : (*device)->readings.tensor),
                    1);
    return gp_options_take_whole_gpus(&analysis->job->options) ? gp_mean_of(by_nvml) : NAN;
}

static bool apply(struct gp_analysis *analysis, const struct gp_declared_work *work)
{
    const struct gp_device *device =
        analysis->devices.count ? &analysis->devices.items[0]->gpu->limits : &(struct gp_device){0};
    double peak_flops = analysis->job->options.peak_flops > 0
                            ? analysis->job->options.peak_flops
                            : gp_gpu_peak_flops(gp_text(analysis->job, device->name));
    double peak_bytes = (double)device->memory_khz * 1e3 * 2 * (double)device->bus_bits / 8;
    if (work->flops > 0 && isnan(peak_flops))
        return gp_error(
            "the peak FLOP/s of this GPU is not known; give it with --peak-flops, as in 989T.");

    bool found = false;
    GP_EACH (each, analysis->ranges) {
        struct gp_range_row *row = *each;
        char *shown = gp_range_name(analysis->job, row->node);
        bool named =
            !strcmp(shown, work->range) ||
            !strcmp(gp_catalog_raw_text(analysis->job->catalog, row->node->name), work->range);
        free(shown);
        if (!named || !row->durations.count)
            continue;
        found = true;
        /* A range that only queues its work is over on the host long before the GPU has done it. */
        double seconds =
            (row->steady.count
                 ? gp_ratio(GP_MAX(row->steady.ns, row->totals.steady_gpu_ns), row->steady.count)
                 : gp_ratio(GP_MAX(row->covered_ns, row->totals.gpu_ns), row->durations.count)) /
            1e9;
        if (work->flops > 0)
            row->mfu = work->flops / seconds / peak_flops;
        if (work->bytes > 0)
            row->mbu = work->bytes / seconds / peak_bytes;
    }
    return found || gp_error("work is declared for \"%s\", but there is no such range; `--view "
                             "ranges` lists them.",
                             work->range);
}

bool gp_efficiency_join(struct gp_analysis *analysis)
{
    analysis->steady->dram_use = use_of(analysis, GP_METRIC_dram);
    analysis->steady->tensor_use = use_of(analysis, GP_METRIC_tensor);
    GP_EACH (work, analysis->job->options.declared)
        if (!apply(analysis, work))
            return false;
    return true;
}
