/* The counter samples that fell on a kernel's launches, and how launches with too few borrow those
 * of similar ones. */
#ifndef GP_LAUNCH_SAMPLES_H
#define GP_LAUNCH_SAMPLES_H

#include "model/events.h"

struct gp_sample_sums {
    uint64_t count;
    double weight, metrics[GP_METRIC_COUNT];
};

struct gp_launch_samples {
    /* Those wholly inside a launch, and those that hold a part of one. */
    struct gp_sample_sums inside, edges;
    double squares, warps, active;
};

/* The launches of one name and shape whose durations lie in one half-octave. */
struct gp_launches {
    const struct gp_kernel_type *type;
    int size;
    uint64_t total_ns, count;
    struct gp_launch_samples *samples; /* NULL until it has one */
};

void gp_launch_samples_add(struct gp_launch_samples *samples, const struct gp_launch_samples *more);

/* The sums that an estimate can rest on. Their count is 0 if there are too few, or no samples. */
struct gp_sample_sums gp_launch_samples_usable(const struct gp_launch_samples *samples);

/* Whether those are all of samples that lie wholly inside a launch. */
bool gp_launch_samples_lie_inside(const struct gp_launch_samples *samples);

/* Launches that have samples to lend. Sort it once it is full. */
typedef GP_LIST(const struct gp_launches *) gp_sample_pool;

void gp_sample_pool_sort(gp_sample_pool *pool);

/* Adds to `found` the launches that behave most like `wanted`, until they have plenty of samples.
 */
void gp_sample_pool_find(const gp_sample_pool *pool, const struct gp_launches *wanted,
                         gp_sample_pool *found);

#endif
