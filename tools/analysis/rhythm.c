#include "analysis/rhythm.h"

#include "base/text.h"

#include <ctype.h>

/* A stretch is long if it is at least one part in this of the longest. */
enum {
    LONG_STRETCH = 4,
    FEWEST_REPEATS = 3,
    MOST_MARKED_STEPS = 5,
    MAX_RANGE_NAMES = 4096,
    MAX_STRETCHES = 65536
};

struct stretch {
    uint64_t from, to, kernels;
};

/* How something recurs: a kernel's shape, or ranges of one name. */
struct beat {
    uint64_t key, name;
    uint64_t count, first, last, total_ns;
    uint64_t paused_at_first, paused_at_last;
    uint64_t last_index, interval, regular; /* intervals are counted in kernels */
    uint64_t depth;                         /* of ranges */
    uint32_t thread;
    UT_hash_handle hh;
};

/* A kernel as it was compiled: an autotuner's candidates differ in this, and sizes of input do not.
 */
struct variant {
    uint64_t key[3];
    UT_hash_handle hh;
};

struct gp_rhythm {
    struct gp_catalog *catalog;
    GP_LIST(struct stretch) stretches;
    GP_LIST(struct beat *) shapes, range_of_name; /* by the catalog's ids */
    struct beat *ranges;
    struct variant *variants;
    uint64_t kernels, pauses, paused_ns;
};

uint64_t gp_step_key(const char *name)
{
    uint64_t hash = UINT64_C(14695981039346656037);
    for (; *name; name++)
        if (!isdigit((unsigned char)*name))
            hash = (hash ^ (unsigned char)*name) * UINT64_C(1099511628211);
    return hash | 1;
}

struct gp_rhythm *gp_rhythm_new(struct gp_catalog *catalog)
{
    struct gp_rhythm *rhythm = GP_NEW(struct gp_rhythm);
    rhythm->catalog = catalog;
    return rhythm;
}

static bool is_new_variant(struct gp_rhythm *rhythm, const struct gp_shape *shape)
{
    struct variant wanted = {.key = {shape->name, shape->registers, shape->static_shared}},
                   *variant;
    HASH_FIND(hh, rhythm->variants, wanted.key, sizeof wanted.key, variant);
    if (variant)
        return false;
    *(variant = GP_NEW(struct variant)) = wanted;
    HASH_ADD(hh, rhythm->variants, key, sizeof variant->key, variant);
    return true;
}

/* A step may have a few kernels more than the last, as when it logs. */
static bool are_alike(uint64_t a, uint64_t b)
{
    return GP_MAX(a, b) - GP_MIN(a, b) <= GP_MIN(a, b) / 16;
}

static void strike(const struct gp_rhythm *rhythm, struct beat *beat, uint64_t time)
{
    if (!beat->count++) {
        beat->first = time;
        beat->paused_at_first = rhythm->paused_ns;
    }
    beat->last = time;
    beat->paused_at_last = rhythm->paused_ns;
}

void gp_rhythm_pause(struct gp_rhythm *rhythm, uint64_t ns, bool fresh)
{
    rhythm->pauses += fresh;
    rhythm->paused_ns += ns;
}

void gp_rhythm_kernel(struct gp_rhythm *rhythm, const struct gp_kernel *kernel,
                      const struct gp_shape *shape)
{
    struct beat **slot = GP_AT(rhythm->shapes, kernel->shape);
    if (!*slot) {
        *slot = GP_NEW(struct beat);
        (*slot)->key = kernel->shape;
        (*slot)->name = shape->name;
        if (is_new_variant(rhythm, shape) && rhythm->stretches.count < MAX_STRETCHES)
            GP_ADD(rhythm->stretches)->from = kernel->start;
    }
    struct beat *beat = *slot;
    uint64_t interval = rhythm->kernels - beat->last_index;
    beat->regular += beat->count > 1 && are_alike(interval, beat->interval);
    beat->interval = interval;
    beat->last_index = rhythm->kernels++;
    beat->total_ns += kernel->end - kernel->start;
    strike(rhythm, beat, kernel->start);

    /* A stretch begins with its second kernel, which leaves out the wait for the first to load. */
    struct stretch *stretch = &rhythm->stretches.items[rhythm->stretches.count - 1];
    if (++stretch->kernels == 2)
        stretch->from = kernel->start;
    stretch->to = GP_MAX(stretch->to, kernel->end);
}

static struct beat *beat_of_name(struct gp_rhythm *rhythm, uint64_t name)
{
    struct beat **slot = GP_AT(rhythm->range_of_name, name);
    if (*slot)
        return *slot;
    uint64_t key = gp_step_key(gp_catalog_raw_text(rhythm->catalog, name));
    HASH_FIND(hh, rhythm->ranges, &key, sizeof key, *slot);
    if (!*slot && HASH_COUNT(rhythm->ranges) < MAX_RANGE_NAMES) {
        *slot = GP_NEW(struct beat);
        (*slot)->key = key;
        (*slot)->name = name;
        HASH_ADD(hh, rhythm->ranges, key, sizeof key, *slot);
    }
    return *slot;
}

void gp_rhythm_range(struct gp_rhythm *rhythm, const struct gp_nvtx *event)
{
    if (event->action != GP_PUSH && event->action != GP_RANGE_START)
        return;
    struct beat *beat = beat_of_name(rhythm, event->name);
    if (!beat)
        return;
    if (!beat->count) {
        beat->thread = (uint32_t)event->thread;
        beat->depth = event->action == GP_PUSH ? event->id : 0;
    }
    if (beat->thread == event->thread &&
        (event->action != GP_PUSH || event->id <= beat->depth || beat->count == 1))
        strike(rhythm, beat, event->time);
}

static void find_steady_state(const struct gp_rhythm *rhythm, struct gp_process *process)
{
    uint64_t longest = 0;
    GP_EACH (stretch, rhythm->stretches)
        if (stretch->kernels > FEWEST_REPEATS)
            longest = GP_MAX(longest, stretch->to - stretch->from);
    process->steady_from = 0;
    process->steady_to = UINT64_MAX;
    GP_EACH (stretch, rhythm->stretches) {
        if (stretch->kernels <= FEWEST_REPEATS ||
            stretch->to - stretch->from < longest / LONG_STRETCH)
            continue;
        if (!process->repeats)
            process->steady_from = stretch->from;
        process->steady_to = stretch->to;
        process->repeats = true;
    }
}

/* Whether it recurs through at least half of the time from `from` to `to`. */
static bool lasts(const struct beat *beat, uint64_t from, uint64_t to)
{
    return beat && beat->count >= FEWEST_REPEATS &&
           gp_overlap(beat->first, beat->last, from, to) >= (to - from) / 2;
}

static bool is_regular(const struct gp_rhythm *rhythm, const struct beat *beat)
{
    /* A kernel in each of many layers misses one beat a step, so few misses may be allowed. A pause
     * costs two. */
    return beat->count > FEWEST_REPEATS &&
           beat->count - 2 - beat->regular <= 2 + beat->count / 200 + 2 * rhythm->pauses &&
           beat->regular * 2 >= beat->count - 2;
}

static int by_interval(const void *a, const void *b)
{
    const struct beat *x = *(struct beat *const *)a, *y = *(struct beat *const *)b;
    return x->interval != y->interval ? GP_ORDER(y->interval, x->interval)
                                      : GP_ORDER(x->first, y->first);
}

/* The step is the longest period that a fair part of the work keeps. What a job does only now and
 * then, such as logging, has a longer period but next to none of the time or the kernels. */
static const struct beat *find_kernel_beat(const struct gp_rhythm *rhythm, uint64_t from,
                                           uint64_t to)
{
    GP_LIST(struct beat *) regular = {0};
    uint64_t all_ns = 0, all_shapes = 0;
    GP_EACH (beat, rhythm->shapes) {
        if (!lasts(*beat, from, to))
            continue;
        all_ns += (*beat)->total_ns;
        all_shapes++;
        if (is_regular(rhythm, *beat))
            *GP_ADD(regular) = *beat;
    }
    GP_SORT(regular, by_interval);
    const struct beat *found = NULL;
    for (size_t first = 0, end = 0; !found && first < regular.count; first = end) {
        uint64_t ns = 0;
        for (; end < regular.count &&
               are_alike(regular.items[end]->interval, regular.items[first]->interval);
             end++)
            ns += regular.items[end]->total_ns;
        if (regular.items[first]->interval > 1 &&
            (ns >= all_ns / 50 || (end - first) * 2 >= all_shapes))
            found = regular.items[first];
    }
    free(regular.items);
    return found;
}

static bool sounds_like_a_step(const struct gp_rhythm *rhythm, const struct beat *beat)
{
    return gp_text_matches("*@(step|iter|batch)!(*norm*)",
                           gp_catalog_raw_text(rhythm->catalog, beat->name), true);
}

/* By name first, then the outermost, then the rarest. */
static const struct beat *find_range_beat(const struct gp_rhythm *rhythm, uint64_t from,
                                          uint64_t to)
{
    const struct beat *best = NULL;
    for (const struct beat *beat = rhythm->ranges; beat; beat = beat->hh.next) {
        if (!lasts(beat, from, to))
            continue;
        int order =
            !best ? -1 : sounds_like_a_step(rhythm, best) - sounds_like_a_step(rhythm, beat);
        if (!order)
            order = beat->depth != best->depth ? GP_ORDER(beat->depth, best->depth)
                                               : GP_ORDER(beat->count + 1, best->count);
        if (order < 0)
            best = beat;
    }
    return best;
}

static void set_step(struct gp_process *process, enum gp_step_source source,
                     const struct beat *step, uint64_t from)
{
    process->step_source = source;
    process->step_key = step->key;
    process->step_name = step->name;
    process->step_thread = step->thread;
    process->step_count = step->count;
    uint64_t span = step->last - GP_MAX(step->first, GP_MIN(from, step->last));
    uint64_t paused = step->paused_at_last - step->paused_at_first;
    process->step_estimate = (span - GP_MIN(span, paused)) / (step->count - 1);
}

/* torch.profiler marks its steps itself and leaves the warm-up out. That settles a trace with
 * too few steps to show a rhythm. */
static bool take_marked_steps(const struct gp_rhythm *rhythm, struct gp_process *process)
{
    const struct beat *marked;
    uint64_t key = gp_step_key("ProfilerStep#");
    HASH_FIND(hh, rhythm->ranges, &key, sizeof key, marked);
    if (!marked || marked->count > MOST_MARKED_STEPS)
        return false;
    process->repeats = rhythm->kernels;
    process->steady_from = 0;
    process->steady_to = UINT64_MAX;
    if (marked->count > 1)
        set_step(process, GP_STEPS_BY_RANGE, marked, 0);
    return true;
}

static void find_step(const struct gp_rhythm *rhythm, struct gp_process *process)
{
    uint64_t from = process->steady_from, to = process->steady_to;
    if (!rhythm->kernels) {
        from = UINT64_MAX, to = 0;
        for (const struct beat *beat = rhythm->ranges; beat; beat = beat->hh.next)
            if (beat->count >= FEWEST_REPEATS)
                from = GP_MIN(from, beat->first), to = GP_MAX(to, beat->last);
    }
    if (to <= from || to == UINT64_MAX)
        return;
    const struct beat *by_range = find_range_beat(rhythm, from, to),
                      *by_kernel = find_kernel_beat(rhythm, from, to);
    if (by_range && by_kernel && !sounds_like_a_step(rhythm, by_range) &&
        (by_range->count > by_kernel->count * 3 / 2 || by_kernel->count > by_range->count * 3 / 2))
        by_range = NULL;
    if (by_range || by_kernel)
        set_step(process, by_range ? GP_STEPS_BY_RANGE : GP_STEPS_BY_KERNEL,
                 by_range ? by_range : by_kernel, from);
}

void gp_rhythm_conclude(struct gp_rhythm *rhythm, struct gp_process *process)
{
    find_steady_state(rhythm, process);
    if (!take_marked_steps(rhythm, process))
        find_step(rhythm, process);
    GP_EACH (beat, rhythm->shapes)
        free(*beat);
    GP_HASH_FREE(rhythm->ranges);
    GP_HASH_FREE(rhythm->variants);
    free(rhythm->shapes.items);
    free(rhythm->range_of_name.items);
    free(rhythm->stretches.items);
    free(rhythm);
}
