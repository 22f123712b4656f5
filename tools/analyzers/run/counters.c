/* Lays counter samples over the kernels that ran in them.
 *
 * A sample counts for a kernel only if nothing else ran in it. Libraries launch one shape for
 * problems of many sizes, so launches are grouped by duration, and each group counts for its share
 * of the kernel's time however many samples it happened to get. A group with too few takes those of
 * similar launches of the same kernel. */
#include "analyzers/analyzer.h"
#include "hardware/calibration.h"
#include "tables/devices.h"
#include "tables/kernels/kernels.h"
#include "tables/kernels/launch_samples.h"

/* Another process is at work if the SMs are this active, this long after our last operation. */
#define FOREIGN_ACTIVITY 200
#define SETTLED (20 * GP_US)

enum { FEWEST_FOREIGN = 20 };

/* The figures must cover this much of a kernel's time. */
#define LEAST_COVERAGE 0.3

struct kernel {
    struct gp_kernel_counters row;
    GP_LIST(struct gp_launches) groups;
    uint64_t devices[GP_DEVICE_IDS / 64]; /* that ran it, a bit each */
    bool warps_unsound;
};

struct device {
    struct gp_sampling row;
    uint64_t foreign_samples;
    bool suspect; /* the last sample showed work that was not ours */
};

struct counters {
    const struct gp_job *job;
    GP_INDEXED(struct kernel) kernels;
    GP_INDEXED(struct device) devices;
    gp_sample_pool pool; /* once it is finished */
};

static void *create(const struct gp_job *job)
{
    struct counters *counters = GP_NEW(struct counters);
    counters->job = job;
    return counters;
}

static struct gp_launches *group_sized(struct kernel *kernel, int size)
{
    GP_EACH (group, kernel->groups)
        if (group->size == size)
            return group;
    struct gp_launches *group = GP_ADD(kernel->groups);
    *group = (struct gp_launches){kernel->row.type, size};
    return group;
}

static struct gp_launches *group_of(struct kernel *kernel, const struct gp_gpu_operation *launch)
{
    uint64_t duration = launch->end - gp_own_start(launch);
    int top = 63 - __builtin_clzll(duration | 2);
    return group_sized(kernel, 2 * top + (int)(duration >> (top - 1) & 1));
}

static struct gp_launch_samples *samples_of(struct gp_launches *group)
{
    return group->samples ? group->samples : (group->samples = GP_NEW(struct gp_launch_samples));
}

static struct kernel *kernel_of(struct counters *counters, const struct gp_kernel_type *type)
{
    struct kernel *kernel = GP_ROW_AT(counters->kernels, type->id.n);
    kernel->row.type = type;
    return kernel;
}

static void take_kernel(struct counters *counters, const struct gp_operation_event *operation)
{
    const struct gp_gpu_operation *work = &operation->work;
    struct kernel *kernel = kernel_of(counters, work->kernel);
    const struct gp_gpu *gpu = operation->stream->gpu;
    kernel->row.gpu = kernel->row.gpu ? kernel->row.gpu : gpu;
    kernel->devices[gpu->limits.id / 64] |= UINT64_C(1) << gpu->limits.id % 64;
    if (!gp_is_selected(counters->job, work->start))
        return;
    struct gp_launches *group = group_of(kernel, work);
    group->total_ns += work->end - gp_own_start(work);
    group->count++;
}

static double largest_of(const double *metrics)
{
    double largest =
        fmax(metrics[GP_METRIC_sm], fmax(metrics[GP_METRIC_issue], metrics[GP_METRIC_tensor]));
    return fmax(largest,
                fmax(metrics[GP_METRIC_dram], fmax(metrics[GP_METRIC_l2], metrics[GP_METRIC_l1])));
}

static void attribute(struct gp_launch_samples *samples, const struct gp_sample *sample,
                      uint64_t overlap)
{
    struct gp_sample_sums *sums = overlap == sample->duration ? &samples->inside : &samples->edges;
    double shares[GP_METRIC_COUNT];
    for (int i = 0; i < GP_METRIC_COUNT; i++) {
        shares[i] = (double)gp_sample_metrics(sample)[i] / 1000;
        sums->metrics[i] += shares[i] * (double)sample->duration;
    }
    sums->weight += (double)overlap;
    sums->count++;
    if (sums == &samples->inside)
        samples->squares += pow(largest_of(shares), 2) * (double)overlap;
    samples->warps += shares[GP_METRIC_warps];
    samples->active += shares[GP_METRIC_active];
}

/* It counts once the next sample is idle too, in case the clocks differ by a little. */
static void look_for_foreign_work(struct device *device, const struct gp_event *event)
{
    uint64_t idle_since = event->sample->latest->end;
    bool settled = idle_since && idle_since + SETTLED <= event->start &&
                   event->end < event->process->last_kernel;
    device->foreign_samples += settled && device->suspect;
    if (idle_since <= event->start)
        device->row.shared = device->foreign_samples >= FEWEST_FOREIGN &&
                             device->foreign_samples >= device->row.samples / 200;
    device->suspect = settled && event->sample->record->active > FOREIGN_ACTIVITY;
}

static void take_sample(struct counters *counters, const struct gp_event *event)
{
    const struct gp_sample_event *sample = event->sample;
    struct device *device = GP_ROW_AT(counters->devices, sample->gpu->limits.id);
    device->row.samples++;
    /* The count of warps is kept by adding and taking away, and can start from a wrong level. */
    device->row.warps_unsound |= sample->record->warps > sample->record->active + 100;
    look_for_foreign_work(device, event);
    if (!sample->latest->kernel || !sample->overlap_ns)
        return;
    struct kernel *kernel = kernel_of(counters, sample->latest->kernel);
    if (sample->alone) {
        attribute(samples_of(group_of(kernel, sample->latest)), sample->record, sample->overlap_ns);
    } else if (sample->beside) {
        kernel->row.shared_samples++;
        if (sample->beside->kernel)
            kernel_of(counters, sample->beside->kernel)->row.shared_samples++;
    }
}

static void prefer_sampled(struct gp_kernel_counters *row, const struct gp_gpu *gpu, bool sampled)
{
    if (!row->gpu_was_sampled) {
        row->gpu = gpu;
        row->gpu_was_sampled = sampled;
    }
}

static void end_process(struct counters *counters, const struct gp_process *process)
{
    GP_EACH (gpu, process->gpus) {
        if (!*gpu)
            continue;
        const struct gp_sampler *sampler = &(*gpu)->sampler;
        struct gp_sampling *row = &GP_ROW_AT(counters->devices, (*gpu)->limits.id)->row;
        row->gpu = *gpu;
        row->set = sampler->set;
        row->checked = sampler->checked;
        row->bursts = sampler->bursts;
    }
    GP_EACH (each, counters->kernels.rows) {
        struct kernel *kernel = *each;
        kernel->row.gpu_was_sampled =
            counters->devices.by_id.items[kernel->row.gpu->limits.id]->row.samples;
        for (size_t id = 0; id < process->gpus.count; id++) {
            if (!(kernel->devices[id / 64] >> id % 64 & 1))
                continue;
            const struct gp_sampling *device = &counters->devices.by_id.items[id]->row;
            kernel->row.gpu_was_shared |= device->shared;
            kernel->warps_unsound |= device->warps_unsound;
            prefer_sampled(&kernel->row, device->gpu, device->samples);
        }
    }
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    (void)stretch;
    if (event->kind == GP_EVENT_KERNEL)
        take_kernel(state, event->operation);
    else if (event->kind == GP_EVENT_SAMPLE)
        take_sample(state, event);
    else
        end_process(state, event->process);
}

static void add_group(struct gp_launches *group, const struct gp_launches *more)
{
    group->total_ns += more->total_ns;
    group->count += more->count;
    if (more->samples)
        gp_launch_samples_add(samples_of(group), more->samples);
}

static void merge(void *state, void *part)
{
    struct counters *counters = state, *others = part;
    GP_MOVE_ALL(counters->devices.rows, others->devices.rows);
    GP_EACH (each, others->kernels.rows) {
        struct kernel *more = *each,
                      *kernel = GP_ROW_OR_NULL(counters->kernels, more->row.type->id.n);
        if (!kernel) {
            GP_ROW_MOVE(counters->kernels, more->row.type->id.n, each);
            continue;
        }
        prefer_sampled(&kernel->row, more->row.gpu, more->row.gpu_was_sampled);
        kernel->row.gpu_was_shared |= more->row.gpu_was_shared;
        kernel->row.shared_samples += more->row.shared_samples;
        kernel->warps_unsound |= more->warps_unsound;
        GP_EACH (group, more->groups)
            add_group(group_sized(kernel, group->size), group);
    }
}

/* Sums over the groups that have enough samples, each weighted by its time. */
struct estimate {
    double covered, pooled, variance, correction;
    struct gp_mean occupancy;
    gp_sample_pool sources; /* the groups whose samples it rests on, each once */
};

static void estimate_group(struct estimate *estimate, struct gp_kernel_counters *row,
                           const struct gp_launches *group, const struct gp_launch_samples *samples)
{
    bool inside = gp_launch_samples_lie_inside(samples);
    struct gp_sample_sums sums = gp_launch_samples_usable(samples);
    double ramp = gp_calibration_of(&row->gpu->limits)->kernel_ramp_ns;
    double time = (double)group->total_ns, duration = time / (double)group->count,
           means[GP_METRIC_COUNT];
    double kept = duration / (duration + (inside ? ramp : ramp / 2));
    for (int i = 0; i < GP_METRIC_COUNT; i++) {
        means[i] = fmin(sums.metrics[i] / sums.weight, 1);
        row->while_running.of[i] += means[i] * time;
        row->of_launch.of[i] += means[i] * kept * time;
    }
    double level = largest_of(means),
           spread =
               inside ? fmax(0, samples->squares / sums.weight - level * level) : level * level;
    estimate->variance += spread / (double)sums.count * time * time;
    estimate->correction += level * (1 - kept) * time;
    /* Under a twentieth of the SMs, a thousandth is too coarse to count their warps in. */
    if (samples->active >= 0.05 * (double)(samples->inside.count + samples->edges.count))
        gp_mean_add(&estimate->occupancy, fmin(samples->warps / samples->active, 1), time);
    estimate->covered += time;
}

static void note_source(struct estimate *estimate, struct gp_kernel_counters *row,
                        const struct gp_launches *source, bool inside)
{
    GP_EACH (known, estimate->sources)
        if (*known == source)
            return;
    *GP_ADD(estimate->sources) = source;
    row->samples += source->samples->inside.count + (inside ? 0 : source->samples->edges.count);
}

static void estimate_from_pool(struct estimate *estimate, const struct counters *counters,
                               struct kernel *kernel, const struct gp_launches *group)
{
    gp_sample_pool similar = {0};
    struct gp_launch_samples samples = {0};
    gp_sample_pool_find(&counters->pool, group, &similar);
    GP_EACH (each, similar)
        gp_launch_samples_add(&samples, (*each)->samples);
    if (gp_launch_samples_usable(&samples).count) {
        bool of_other_shapes = false;
        GP_EACH (each, similar) {
            of_other_shapes |= (*each)->type != group->type;
            kernel->warps_unsound |=
                counters->kernels.by_id.items[(*each)->type->id.n]->warps_unsound;
            note_source(estimate, &kernel->row, *each, gp_launch_samples_lie_inside(&samples));
        }
        estimate_group(estimate, &kernel->row, group, &samples);
        estimate->pooled += of_other_shapes ? (double)group->total_ns : 0;
    }
    free(similar.items);
}

static bool may_pool(const struct kernel *kernel)
{
    return kernel->row.gpu_was_sampled && !kernel->row.gpu_was_shared &&
           !kernel->row.type->stands_for_many;
}

static void conclude(const struct counters *counters, struct kernel *kernel)
{
    struct gp_kernel_counters *row = &kernel->row;
    struct estimate estimate = {0};
    uint64_t total_ns = 0;
    GP_EACH (group, kernel->groups) {
        total_ns += group->total_ns;
        if (group->count && gp_launch_samples_usable(group->samples).count) {
            estimate_group(&estimate, row, group, group->samples);
            note_source(&estimate, row, group, gp_launch_samples_lie_inside(group->samples));
        } else if (group->total_ns && may_pool(kernel)) {
            estimate_from_pool(&estimate, counters, kernel, group);
        }
    }
    free(estimate.sources.items);
    double covered = estimate.covered;
    bool usable =
        covered > 0 && covered >= LEAST_COVERAGE * (double)total_ns && !row->gpu_was_shared;
    for (int i = 0; i < GP_METRIC_COUNT; i++) {
        bool known = usable && row->gpu->sampler.metrics >> i & 1;
        row->while_running.of[i] = known ? row->while_running.of[i] / covered : NAN;
        row->of_launch.of[i] = known ? row->of_launch.of[i] / covered : NAN;
    }
    row->samples = usable ? row->samples : 0;
    row->pooled_share = usable ? estimate.pooled / covered : NAN;
    const struct gp_calibration *fitted = gp_calibration_of(&row->gpu->limits);
    /* The allowance for the ramps is as uncertain as it is large. */
    row->error = usable
                     ? sqrt(estimate.variance / (covered * covered) +
                            pow(estimate.correction / covered, 2) + pow(fitted->sampling_error, 2) +
                            pow(fitted->pooling_error * row->pooled_share, 2))
                     : NAN;
    row->occupancy = isnan(row->of_launch.of[GP_METRIC_warps]) || kernel->warps_unsound
                         ? NAN
                         : gp_mean_of(estimate.occupancy);
}

static void finish(void *state, gp_result_tables *tables)
{
    struct counters *counters = state;
    GP_EACH (kernel, counters->kernels.rows)
        GP_EACH (group, (*kernel)->groups)
            if (group->total_ns && group->samples && may_pool(*kernel))
                *GP_ADD(counters->pool) = group;
    gp_sample_pool_sort(&counters->pool);
    GP_EACH (kernel, counters->kernels.rows)
        conclude(counters, *kernel);
    GP_ADD_HEADS(tables, gp_kernel_counters, counters->kernels.rows);
    GP_ADD_HEADS(tables, gp_sampling, counters->devices.rows);
}

static void destroy(void *state)
{
    struct counters *counters = state;
    GP_EACH (kernel, counters->kernels.rows) {
        if (!*kernel)
            continue;
        GP_EACH (group, (*kernel)->groups)
            free(group->samples);
        free((*kernel)->groups.items);
    }
    GP_INDEXED_FREE(counters->kernels);
    GP_INDEXED_FREE(counters->devices);
    free(counters->pool.items);
    free(counters);
}

const struct gp_analyzer gp_counters_analyzer = {GP_ON(KERNEL) | GP_ON(SAMPLE) | GP_ON(PROCESS_END),
                                                 false,
                                                 create,
                                                 take,
                                                 merge,
                                                 finish,
                                                 destroy};
