#include "analysis/vitals.h"

#include "analysis/analysis.h"
#include "analysis/reading.h"
#include "analysis/verdict.h"

#include <math.h>

#define USUAL_WINDOW (5 * GP_SECOND)

/* Always-on captures about every ten seconds, so the usual window would often hold nothing. */
#define WINDOW_WITH_PAUSES (30 * GP_SECOND)

/* A window whose busy share is this far from that of its steady state gets a verdict of its own. */
#define UNSTEADY 0.1

const char *const gp_life_names[] = {"running", "silent", "ended", "died"};

static char *copy_of(const char *text)
{
    return gp_format("%s", text ? text : "");
}

static double known(uint64_t bytes)
{
    return bytes ? (double)bytes : NAN;
}

static void add_gpu(struct gp_vitals *vitals, const struct gp_analysis *analysis,
                    const struct gp_device_use *device)
{
    /* NVML sees the whole GPU, so its readings say nothing of one range or stream. */
    bool whole = !analysis->options.range && analysis->options.stream < 0;
    const struct gp_readings *readings = whole ? &device->readings : &(struct gp_readings){0};
    *GP_ADD(vitals->gpus) = (struct gp_gpu_vitals){device->limits.id,
                                                   copy_of(gp_text(analysis, device->limits.name)),
                                                   copy_of(gp_text(analysis, device->limits.uuid)),
                                                   device->steady,
                                                   gp_mean_of(readings->sm_active),
                                                   gp_mean_of(readings->occupancy),
                                                   gp_mean_of(readings->tensor),
                                                   gp_mean_of(readings->dram),
                                                   gp_mean_of(readings->power_w),
                                                   gp_mean_of(readings->limit_w),
                                                   known(device->memory.device_peak),
                                                   known(device->memory.capacity),
                                                   known(device->memory.peak)};
}

static void add_kernels(struct gp_vitals *vitals, const struct gp_analysis *analysis)
{
    uint64_t total = 0;
    GP_EACH (row, analysis->kernels)
        total += (*row)->durations.total;
    for (size_t i = 0; i < GP_MIN(analysis->kernels.count, GP_VITAL_KERNELS); i++) {
        const struct gp_kernel_row *row = analysis->kernels.items[i];
        if (row->durations.count)
            vitals->kernels[i] = (struct gp_vital_kernel){
                copy_of(row->name), gp_ratio(row->durations.total, total),
                gp_distribution_mean(&row->durations), row->bound, row->basis};
    }
}

struct gp_vitals gp_vitals_of(const struct gp_analysis *analysis, const struct gp_process *process)
{
    struct gp_vitals vitals = {process->rank,
                               process->input->pid,
                               copy_of(gp_process_meta(analysis, process, "host")),
                               process->status.clean_end ? GP_ENDED : GP_SILENT,
                               process->end,
                               gp_process_wall(analysis, process),
                               process->status,
                               analysis->verdict,
                               gp_mean_of(process->step_ns)};
    vitals.verdict.summary = copy_of(analysis->verdict.summary);
    long wanted = analysis->options.device;
    GP_EACH (device, process->devices)
        if (*device && (wanted < 0 || (uint64_t)wanted == (*device)->limits.id) &&
            ((*device)->operations || (*device)->memory.device_peak || (*device)->memory.peak))
            add_gpu(&vitals, analysis, *device);
    add_kernels(&vitals, analysis);
    return vitals;
}

/* NVML's readings in the whole of a window. The analysis has those of its steady part alone. */
struct meter {
    struct gp_readings readings;
    struct gp_hole quiet; /* the latest readings, for as long as they saw no kernel run */
};

struct meters {
    uint64_t from;
    GP_LIST(struct meter) by_device;
};

static void add_reading(struct gp_mean *mean, uint64_t stored)
{
    if (stored)
        gp_mean_add(mean, (double)(stored - 1) / 1000, 1);
}

static void take_reading(void *context, enum gp_kind kind, const void *record)
{
    struct meters *meters = context;
    const struct gp_telemetry *reading = record;
    if (kind != GP_KIND_telemetry || reading->time < meters->from ||
        reading->device >= meters->by_device.count)
        return;
    struct meter *meter = &meters->by_device.items[reading->device];
    add_reading(&meter->readings.sm_active, reading->sm_active);
    add_reading(&meter->readings.occupancy, reading->occupancy);
    add_reading(&meter->readings.tensor, reading->tensor);
    add_reading(&meter->readings.dram, reading->dram);
    add_reading(&meter->readings.power_w, reading->power_mw);
    add_reading(&meter->readings.limit_w, reading->limit_mw);
    meter->quiet = reading->utilisation != 1
                       ? (struct gp_hole){0}
                       : (struct gp_hole){meter->quiet.from ? meter->quiet.from : reading->time,
                                          reading->time};
}

static bool misses_nothing(const struct gp_analysis *analysis, const struct gp_process *process)
{
    bool whole = !process->paused_ns && !process->input->damaged && !analysis->trust.untimed &&
                 !gp_process_notice(analysis, process, "tracing");
    GP_EACH (hole, process->holes)
        whole &= hole->to <= analysis->from;
    return whole;
}

/* The analysis splits the time from the first operation to the last, and a window has more. An
 * operation is recorded only once it is done, so the time since the last is idle only where the job
 * has ended or NVML vouches for it. */
static void split_window(struct gp_split *split, const struct gp_analysis *analysis,
                         const struct gp_device_use *device, struct gp_hole quiet)
{
    const struct gp_process *process = device->process;
    uint64_t from = analysis->from, first = device->operations ? device->first : from,
             last = device->operations ? device->last : from;
    uint64_t lead = gp_overlap(from, first, 0, UINT64_MAX),
             tail = gp_overlap(last, process->end, 0, UINT64_MAX);
    uint64_t idle = !misses_nothing(analysis, process) ? 0
                    : process->status.clean_end
                        ? lead + tail
                        : lead + gp_overlap(last, process->end, quiet.from, quiet.to);
    *split = device->whole;
    split->parts[GP_IDLE_UNKNOWN] += idle;
    split->parts[GP_PART_UNOBSERVED] += lead + tail - idle;
}

static struct gp_verdict judge_window(const struct gp_vitals *vitals,
                                      const struct gp_analysis *analysis,
                                      const struct gp_split *split)
{
    uint64_t observed = GP_OBSERVED(split);
    if (!observed)
        return (struct gp_verdict){
            .summary =
                gp_format("No GPU work is on record in %s: %s.", GP_TIME(vitals->span_ns),
                          analysis->trust.paused_ns ? "capture was paused"
                                                    : "none ran, or a kernel has yet to end")};
    enum gp_class class = gp_verdict_class(analysis, split);
    enum gp_cost cause = gp_split_largest(split, GP_FIRST_IDLE, GP_IDLE_END);
    return (struct gp_verdict){class,
                               class == GP_CLASS_UNKNOWN          ? GP_NO_BASIS
                               : class == analysis->verdict.class ? analysis->verdict.basis
                               : class < GP_CLASS_COMPUTE         ? GP_MEASURED
                                                                  : GP_INFERRED,
                               gp_format("The GPU does not work steadily, and is idle %s of the "
                                         "time; the largest cause is %s (%s).",
                                         GP_SHARE(gp_ratio(GP_IDLE(split), observed)),
                                         gp_part_names[cause].words,
                                         GP_SHARE(gp_ratio(split->parts[cause], observed)))};
}

/* The analysis judges the steady state, which a stall at either end of the window lies outside. */
static void correct_verdict(struct gp_vitals *vitals, const struct gp_analysis *analysis)
{
    struct gp_split all = {0};
    GP_EACH (gpu, vitals->gpus)
        gp_split_add(&all, &gpu->split);
    double apart = gp_ratio(GP_BUSY(&all), GP_OBSERVED(&all)) -
                   gp_ratio(GP_BUSY(&analysis->steady), GP_OBSERVED(&analysis->steady));
    if (fabs(apart) < UNSTEADY || !vitals->gpus.count ||
        vitals->verdict.class == GP_CLASS_CAPACITY || gp_failed_process(analysis) ||
        gp_process_notice(analysis, analysis->processes.items[0], "tracing"))
        return;
    free(vitals->verdict.summary);
    vitals->verdict = judge_window(vitals, analysis, &all);
}

static bool widen_to_window(struct gp_vitals *vitals, const struct gp_analysis *analysis,
                            uint64_t readings_from)
{
    const struct gp_process *process = analysis->processes.items[0];
    struct meters meters = {readings_from};
    gp_list_reach(&meters.by_device, sizeof(struct meter), process->devices.count);
    bool ok = gp_process_read(process, analysis->catalog, GP_KIND_BIT(telemetry), 0, readings_from,
                              UINT64_MAX, take_reading, &meters);
    GP_EACH (gpu, vitals->gpus) {
        size_t slot = GP_MIN(gpu->id, process->devices.count - 1);
        const struct meter *meter = &meters.by_device.items[slot];
        split_window(&gpu->split, analysis, process->devices.items[slot], meter->quiet);
        gpu->sm_active = gp_mean_of(meter->readings.sm_active);
        gpu->occupancy = gp_mean_of(meter->readings.occupancy);
        gpu->tensor = gp_mean_of(meter->readings.tensor);
        gpu->dram = gp_mean_of(meter->readings.dram);
        gpu->power_w = gp_mean_of(meter->readings.power_w);
        gpu->limit_w = gp_mean_of(meter->readings.limit_w);
    }
    free(meters.by_device.items);
    correct_verdict(vitals, analysis);
    return ok;
}

static bool analyse_latest(struct gp_analysis *analysis, struct gp_input *input, uint64_t window,
                           long device)
{
    struct gp_options options = GP_DEFAULT_OPTIONS;
    uint64_t length = input->last - input->first;
    options.from = length - GP_MIN(length, window);
    options.device = device;
    return gp_analysis_run(analysis, &(gp_inputs){input, 1}, &options);
}

bool gp_vitals_lately(struct gp_vitals *vitals, struct gp_input *input, uint64_t window,
                      long device)
{
    struct gp_analysis analysis;
    *vitals = (struct gp_vitals){0};
    bool ok = analyse_latest(&analysis, input, window ? window : USUAL_WINDOW, device);
    uint64_t readings_from = analysis.from;
    if (ok && !window && analysis.trust.paused_ns > USUAL_WINDOW / 2) {
        gp_analysis_free(&analysis);
        ok = analyse_latest(&analysis, input, WINDOW_WITH_PAUSES, device);
    }
    if (ok) {
        *vitals = gp_vitals_of(&analysis, analysis.processes.items[0]);
        ok = widen_to_window(vitals, &analysis, readings_from);
    }
    if (!ok)
        gp_vitals_free(vitals);
    gp_analysis_free(&analysis);
    return ok;
}

void gp_vitals_free(struct gp_vitals *vitals)
{
    GP_EACH (gpu, vitals->gpus) {
        free(gpu->name);
        free(gpu->uuid);
    }
    for (int i = 0; i < GP_VITAL_KERNELS; i++)
        free(vitals->kernels[i].name);
    free(vitals->gpus.items);
    free(vitals->host);
    free(vitals->verdict.summary);
    *vitals = (struct gp_vitals){0};
}
