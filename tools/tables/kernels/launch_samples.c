#include "tables/kernels/launch_samples.h"

#include "base/containers/search.h"
#include "hardware/occupancy.h"

#include <math.h>

enum { FEWEST_INSIDE = 2, FEWEST_EDGES = 8 };

/* More than these add less than the wider reach takes away. */
enum { PLENTY_INSIDE = 16, PLENTY = 48, MOST_TRIED = 256 };

/* Ratios between two kinds of launch. */
#define NEAR 2.0
#define ALIKE 1.25
#define SAME 1.15

/* From this duration on, a launch's start and drain no longer change its figures much. */
#define LONG_NS 40e3

static void add_sums(struct gp_sample_sums *sums, const struct gp_sample_sums *more)
{
    sums->count += more->count;
    sums->weight += more->weight;
    for (int i = 0; i < GP_METRIC_COUNT; i++)
        sums->metrics[i] += more->metrics[i];
}

void gp_launch_samples_add(struct gp_launch_samples *samples, const struct gp_launch_samples *more)
{
    samples->squares += more->squares;
    samples->warps += more->warps;
    samples->active += more->active;
    add_sums(&samples->inside, &more->inside);
    add_sums(&samples->edges, &more->edges);
}

bool gp_launch_samples_lie_inside(const struct gp_launch_samples *samples)
{
    return samples->inside.count >= FEWEST_INSIDE;
}

struct gp_sample_sums gp_launch_samples_usable(const struct gp_launch_samples *samples)
{
    if (!samples)
        return (struct gp_sample_sums){0};
    struct gp_sample_sums sums = samples->inside;
    if (gp_launch_samples_lie_inside(samples))
        return sums;
    /* A kernel too short to hold a sample is measured by all that it added to those round it. */
    add_sums(&sums, &samples->edges);
    return sums.count >= FEWEST_EDGES ? sums : (struct gp_sample_sums){0};
}

static double duration_of(const struct gp_launches *launches)
{
    return (double)launches->total_ns / (double)launches->count;
}

static double apart(double a, double b)
{
    return a == b ? 1 : fmax(a, b) / fmin(a, b);
}

/* Zero for the same code on the same model of GPU, launched alike but for its grid and its dynamic
 * shared memory. */
static int by_kernel(const struct gp_launches *a, const struct gp_launches *b)
{
    struct gp_kernel_key keys[] = {a->type->key, b->type->key};
    for (size_t i = 0; i < GP_COUNT(keys); i++) {
        struct gp_shape *shape = &keys[i].shape;
        shape->grid_x = shape->grid_y = shape->grid_z = shape->dynamic_shared = 0;
    }
    return memcmp(&keys[0], &keys[1], sizeof *keys);
}

/* The grids are about the same, or each block takes about as long in both: then more blocks are
 * only more waves of the same work. Short launches must also be near in size, since the caches and
 * the ramps weigh on them. */
static bool behave_alike(const struct gp_launches *a, const struct gp_launches *b)
{
    const struct gp_shape *x = &a->type->key.shape, *y = &b->type->key.shape;
    double blocks[] = {(double)gp_shape_blocks(x), (double)gp_shape_blocks(y)};
    double ns[] = {duration_of(a), duration_of(b)};
    double in_blocks = apart(blocks[0], blocks[1]),
           in_pace = apart(ns[0] * blocks[1], ns[1] * blocks[0]);
    if (apart((double)gp_shape_shared(x), (double)gp_shape_shared(y)) > ALIKE)
        return false;
    if (apart(ns[0], ns[1]) <= NEAR && in_blocks <= NEAR)
        return in_blocks <= SAME || in_pace <= ALIKE;
    return fmin(ns[0], ns[1]) >= LONG_NS && in_pace <= SAME;
}

static int by_kernel_and_duration(const void *a, const void *b)
{
    const struct gp_launches *x = *(const struct gp_launches *const *)a,
                             *y = *(const struct gp_launches *const *)b;
    int order = by_kernel(x, y);
    order = order ? order : GP_ORDER(duration_of(x), duration_of(y));
    return order ? order : memcmp(&x->type->key, &y->type->key, sizeof x->type->key);
}

void gp_sample_pool_sort(gp_sample_pool *pool)
{
    GP_SORT(*pool, by_kernel_and_duration);
}

static size_t place_of(const gp_sample_pool *pool, const struct gp_launches *wanted)
{
    return GP_COUNT_LEADING(each, *pool, by_kernel_and_duration(each, &wanted) < 0);
}

/* Infinite past either end of that kernel's part of the pool. */
static double distance_at(const gp_sample_pool *pool, size_t at, const struct gp_launches *wanted)
{
    return at < pool->count && !by_kernel(pool->items[at], wanted)
               ? apart(duration_of(pool->items[at]), duration_of(wanted))
               : INFINITY;
}

void gp_sample_pool_find(const gp_sample_pool *pool, const struct gp_launches *wanted,
                         gp_sample_pool *found)
{
    size_t above = place_of(pool, wanted), below = above - 1;
    uint64_t inside = 0, all = 0;
    for (int tried = 0; tried < MOST_TRIED && inside < PLENTY_INSIDE && all < PLENTY; tried++) {
        double up = distance_at(pool, above, wanted), down = distance_at(pool, below, wanted);
        if (isinf(up) && isinf(down))
            return;
        const struct gp_launches *next = pool->items[up <= down ? above++ : below--];
        if (!behave_alike(next, wanted))
            continue;
        *GP_ADD(*found) = next;
        inside += next->samples->inside.count;
        all += next->samples->inside.count + next->samples->edges.count;
    }
}
