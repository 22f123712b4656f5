/* Lays counter samples over the kernels that ran in them.
 *
 * A sample counts for a kernel only if nothing else ran in it. Libraries launch one shape for
 * problems of many sizes, so launches are grouped by duration, and each group counts for its share
 * of the kernel's time however many samples it happened to get. */
#include "analysis/pass.h"

#include <math.h>

/* Samples from inside a launch miss its start, its ramps and its drain, which Nsight Compute's
 * figures include. On an H100 that comes to about this long at no throughput; half of it lies
 * outside the times that CUPTI gives. */
#define FIXED_COST 4500.0

/* What is left of the error however many samples there are. The allowance for FIXED_COST is as
 * uncertain as it is large, and adds to that. */
#define SYSTEMATIC_ERROR 0.025

/* Another process is at work if the SMs are this active, this long after our last operation. */
#define FOREIGN_ACTIVITY 200
#define SETTLED (20 * GP_US)

enum { FEWEST_INSIDE = 2, FEWEST_EDGES = 8, FEWEST_FOREIGN = 20 };

/* The figures must cover this much of a kernel's time. */
#define LEAST_COVERAGE 0.3

static struct gp_stratum *stratum_sized(struct gp_kernel_row *row, int size)
{
    GP_EACH (stratum, row->strata)
        if (stratum->size == size)
            return stratum;
    struct gp_stratum *stratum = GP_ADD(row->strata);
    stratum->size = size;
    return stratum;
}

/* Half-octaves. */
static struct gp_stratum *stratum_of(struct gp_kernel_row *row, uint64_t duration)
{
    int top = 63 - __builtin_clzll(duration | 2);
    return stratum_sized(row, 2 * top + (int)(duration >> (top - 1) & 1));
}

static void add_sums(struct gp_sums *sums, const struct gp_sums *more)
{
    sums->count += more->count;
    sums->weight += more->weight;
    for (int i = 0; i < GP_METRIC_COUNT; i++)
        sums->metrics[i] += more->metrics[i];
}

void gp_samples_fold(struct gp_kernel_row *row, const struct gp_kernel_row *more)
{
    row->shared_samples += more->shared_samples;
    GP_EACH (from, more->strata) {
        struct gp_stratum *to = stratum_sized(row, from->size);
        to->total_ns += from->total_ns;
        to->launches += from->launches;
        to->squares += from->squares;
        to->warps += from->warps;
        to->active += from->active;
        add_sums(&to->inside, &from->inside);
        add_sums(&to->edges, &from->edges);
    }
}

void gp_samples_launch(struct gp_kernel_row *row, uint64_t duration)
{
    struct gp_stratum *stratum = stratum_of(row, duration);
    stratum->total_ns += duration;
    stratum->launches++;
}

static double largest_of(const double *metrics)
{
    double largest =
        fmax(metrics[GP_METRIC_sm], fmax(metrics[GP_METRIC_issue], metrics[GP_METRIC_tensor]));
    return fmax(largest,
                fmax(metrics[GP_METRIC_dram], fmax(metrics[GP_METRIC_l2], metrics[GP_METRIC_l1])));
}

static void attribute(struct gp_kernel_row *row, const struct gp_running *running,
                      const struct gp_sample *sample, uint64_t overlap)
{
    struct gp_stratum *stratum = stratum_of(row, running->end - running->start);
    struct gp_sums *sums = overlap == sample->duration ? &stratum->inside : &stratum->edges;
    double shares[GP_METRIC_COUNT];
    for (int i = 0; i < GP_METRIC_COUNT; i++) {
        shares[i] = (double)gp_sample_metrics(sample)[i] / 1000;
        sums->metrics[i] += shares[i] * (double)sample->duration;
    }
    sums->weight += (double)overlap;
    sums->count++;
    if (sums == &stratum->inside)
        stratum->squares += pow(largest_of(shares), 2) * (double)overlap;
    stratum->warps += shares[GP_METRIC_warps];
    stratum->active += shares[GP_METRIC_active];
}

void gp_samples_add(struct gp_pass *pass, const struct gp_sample *sample)
{
    struct gp_device_state *device = gp_device_state(pass, sample->device);
    struct gp_device_use *use = device->use;
    if (!sample->duration || sample->duration > sample->end)
        return;
    uint64_t start = sample->end - sample->duration;
    const struct gp_running *running = &device->latest;
    use->samples++;
    /* The count of warps is kept by adding and taking away, and can start from a wrong level. */
    use->warps_unsound |= sample->warps > sample->active + 100;

    if (running->end <= start) {
        /* It counts once the next sample is idle too, in case the clocks differ by a little. */
        bool settled = running->end && running->end + SETTLED <= start &&
                       sample->end < pass->walk.process->last_kernel;
        use->foreign_samples += settled && device->suspect;
        use->shared =
            use->foreign_samples >= FEWEST_FOREIGN && use->foreign_samples >= use->samples / 200;
        device->suspect = settled && sample->active > FOREIGN_ACTIVITY;
        return;
    }
    device->suspect = false;
    uint64_t overlap = gp_overlap(start, sample->end, running->start, running->end);
    if (running->region && overlap) {
        struct gp_region_totals *totals = &running->region->totals;
        double scale = (double)sample->duration / (double)overlap / 1000;
        gp_mean_add(&totals->dram, (double)sample->dram * scale, (double)overlap);
        if (use->sampler.metrics >> GP_METRIC_tensor & 1)
            gp_mean_add(&totals->tensor, (double)sample->tensor * scale, (double)overlap);
    }
    if (!running->kernel || !overlap)
        return;
    if (device->before.end <= start) {
        attribute(running->kernel, running, sample, overlap);
    } else if (device->before.end > running->start && device->before.start < running->end) {
        running->kernel->shared_samples++;
        if (device->before.kernel)
            device->before.kernel->shared_samples++;
    }
}

void gp_samples_conclude(struct gp_kernel_row *row)
{
    double covered = 0, variance = 0, correction = 0;
    struct gp_mean achieved = {0};
    GP_EACH (stratum, row->strata) {
        bool inside = stratum->inside.count >= FEWEST_INSIDE;
        struct gp_sums sums = stratum->inside;
        if (!stratum->launches || (!inside && sums.count + stratum->edges.count < FEWEST_EDGES))
            continue;
        /* A kernel too short to hold a sample is measured by all that it added to those round it.
         */
        if (!inside)
            add_sums(&sums, &stratum->edges);

        double time = (double)stratum->total_ns, duration = time / (double)stratum->launches,
               means[GP_METRIC_COUNT];
        double kept = duration / (duration + (inside ? FIXED_COST : FIXED_COST / 2));
        for (int i = 0; i < GP_METRIC_COUNT; i++) {
            means[i] = fmin(sums.metrics[i] / sums.weight, 1);
            row->running[i] += means[i] * time;
            row->metrics[i] += means[i] * kept * time;
        }
        double level = largest_of(means),
               spread =
                   inside ? fmax(0, stratum->squares / sums.weight - level * level) : level * level;
        variance += spread / (double)sums.count * time * time;
        correction += level * (1 - kept) * time;
        /* Under a twentieth of the SMs, a thousandth is too coarse to count their warps in. */
        if (stratum->active >= 0.05 * (double)(stratum->inside.count + stratum->edges.count))
            gp_mean_add(&achieved, fmin(stratum->warps / stratum->active, 1), time);
        covered += time;
        row->samples += sums.count;
    }

    bool usable = covered > 0 && covered >= LEAST_COVERAGE * (double)row->durations.total &&
                  !row->on_shared_device;
    for (int i = 0; i < GP_METRIC_COUNT; i++) {
        bool known = usable && row->device->sampler.metrics >> i & 1;
        row->running[i] = known ? row->running[i] / covered : NAN;
        row->metrics[i] = known ? row->metrics[i] / covered : NAN;
    }
    row->samples = usable ? row->samples : 0;
    row->error = usable ? sqrt(variance / (covered * covered) + pow(correction / covered, 2) +
                               pow(SYSTEMATIC_ERROR, 2))
                        : NAN;
    row->achieved =
        isnan(row->metrics[GP_METRIC_warps]) || row->warps_unsound ? NAN : gp_mean_of(achieved);
}
