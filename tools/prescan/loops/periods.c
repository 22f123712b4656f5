#include "prescan/loops/periods.h"

enum { MOST_TRIES = 64, FEWEST_ITERATIONS = 2 };

/* Two iterations in a row must have this share of their kernels in common. */
#define LEAST_IN_COMMON 0.7

/* And this share in the same order, unless so many are regular that chance is ruled out. Streams
 * that run side by side keep no order. */
#define LEAST_IN_ORDER 0.6
enum { BEYOND_CHANCE = 12 };

/* The iterations of one length that a marker has been seen to part. */
struct tally {
    size_t length, iterations, kernels, first, last;
};

struct recurrence {
    struct gp_marker marker;
    size_t seen, last, gap;
    uint32_t lanes;
    struct tally tallies[2]; /* the best, and one that may come to beat it */
};

struct pair_of_names {
    uint32_t key;
    struct recurrence recurrence;
    UT_hash_handle hh;
};

typedef GP_LIST(struct recurrence) recurrences;

static void recur(struct recurrence *recurrence, size_t at)
{
    size_t gap = recurrence->seen++ ? at - recurrence->last : 0;
    if (gap && gp_lengths_are_alike(gap, recurrence->gap)) {
        struct tally *best = recurrence->tallies, *tally = best;
        if (!gp_lengths_are_alike(gap, tally->length) &&
            !gp_lengths_are_alike(gap, (++tally)->length))
            *tally = (struct tally){gap, .first = recurrence->last - recurrence->gap};
        /* The first of a run counts once the second has matched it. */
        size_t more = tally->last == recurrence->last ? 1 : 2;
        tally->iterations += more;
        tally->kernels += more * gap;
        tally->last = at;
        if (tally->kernels > best->kernels) {
            struct tally beaten = *best;
            *best = *tally;
            *tally = beaten;
        }
    }
    recurrence->gap = gap;
    recurrence->last = at;
}

static void propose(recurrences *candidates, struct recurrence recurrence, struct gp_marker marker,
                    size_t fewest_kernels)
{
    const struct tally *best = recurrence.tallies;
    recurrence.marker = marker;
    if (best->iterations >= FEWEST_ITERATIONS && best->kernels >= fewest_kernels)
        *GP_ADD(*candidates) = recurrence;
}

static struct recurrence *recurrence_of_pair(struct pair_of_names **pairs, uint32_t key)
{
    struct pair_of_names *pair;
    HASH_FIND(hh, *pairs, &key, sizeof key, pair);
    if (!pair) {
        (pair = GP_NEW(struct pair_of_names))->key = key;
        HASH_ADD(hh, *pairs, key, sizeof key, pair);
    }
    return &pair->recurrence;
}

static recurrences find_candidates(const struct gp_kernel_sequence *sequence, struct gp_slice slice)
{
    struct recurrence *names = gp_allocate(sequence->name_count, sizeof *names),
                      *variants = gp_allocate(sequence->variants.count, sizeof *variants),
                      downloads = {0};
    struct pair_of_names *pairs = NULL;
    size_t overlaps = 0;
    for (size_t at = 0; at < slice.count; at++) {
        const struct gp_sequenced *kernel = &slice.items[at];
        uint8_t lane = sequence->variants.items[kernel->variant].lane;
        recur(&names[kernel->name], at);
        names[kernel->name].lanes |= 1U << lane;
        recur(&variants[kernel->variant], at);
        if (kernel->hints & GP_AFTER_DOWNLOAD)
            recur(&downloads, at);
        if (!at)
            continue;
        recur(recurrence_of_pair(&pairs, (uint32_t)kernel[-1].name << 16 | kernel->name), at);
        overlaps += lane != sequence->variants.items[kernel[-1].variant].lane &&
                    kernel->start < kernel[-1].start + kernel[-1].ns;
    }

    /* Where threads or GPUs work side by side, only what one of them does marks a step. */
    bool side_by_side = overlaps > slice.count / 16;
    recurrences candidates = {0};
    size_t fewest = slice.count / 100;
    for (uint32_t name = 0; name < sequence->name_count; name++)
        if (!side_by_side || __builtin_popcount(names[name].lanes) == 1)
            propose(&candidates, names[name], (struct gp_marker){GP_BY_NAME, name}, fewest);
    for (uint32_t variant = 0; variant < sequence->variants.count; variant++)
        propose(&candidates, variants[variant], (struct gp_marker){GP_BY_VARIANT, variant}, fewest);
    for (struct pair_of_names *pair = pairs; pair && !side_by_side; pair = pair->hh.next)
        propose(&candidates, pair->recurrence, (struct gp_marker){GP_BY_PAIR_OF_NAMES, pair->key},
                fewest);
    if (!side_by_side)
        propose(&candidates, downloads, (struct gp_marker){GP_BY_HINT, GP_AFTER_DOWNLOAD}, fewest);
    GP_HASH_FREE(pairs);
    free(names);
    free(variants);
    return candidates;
}

/* A pair of names, or a download, is missing where extra work comes between two iterations. */
static size_t merit(const struct recurrence *recurrence)
{
    size_t kernels = recurrence->tallies->kernels;
    return recurrence->marker.by < GP_BY_PAIR_OF_NAMES ? kernels : kernels - kernels / 8;
}

static int by_merit(const void *a, const void *b)
{
    const struct recurrence *x = a, *y = b;
    return merit(x) != merit(y)           ? GP_ORDER(merit(y), merit(x))
           : x->marker.by != y->marker.by ? GP_ORDER(x->marker.by, y->marker.by)
                                          : GP_ORDER(x->marker.value, y->marker.value);
}

static int by_time(const void *a, const void *b)
{
    const struct gp_slice *x = a, *y = b;
    return gp_slice_ns(*x) != gp_slice_ns(*y) ? GP_ORDER(gp_slice_ns(*x), gp_slice_ns(*y))
                                              : GP_ORDER(x->items, y->items);
}

/* Samples at even distances could all fall on the steps that log. */
static void add_iteration(struct gp_period *period, struct gp_slice slice, size_t from, size_t to)
{
    struct gp_period_run *run =
        period->runs.count ? &period->runs.items[period->runs.count - 1] : NULL;
    if (!run || run->to != from)
        (run = GP_ADD(period->runs))->from = from;
    run->to = to;
    run->iterations++;
    period->kernels += to - from;
    size_t number = period->iterations++;
    size_t slot = number < GP_PERIOD_SAMPLES ? period->sample_count++
                                             : gp_hash_key(&number, sizeof number) % (number + 1);
    if (slot < GP_PERIOD_SAMPLES)
        period->samples[slot] = gp_slice_of(slice, from, to);
}

/* Of no kernels if there is none. */
static struct gp_slice iteration_after(const struct gp_period *period, struct gp_slice slice,
                                       struct gp_slice iteration)
{
    size_t from = (size_t)(iteration.items - slice.items) + iteration.count,
           to = gp_next_marker(period->marker, slice, from + 1);
    return gp_slice_of(slice, from, to < slice.count ? to : from);
}

static bool compare_neighbours(const struct gp_kernel_sequence *sequence, struct gp_slice slice,
                               struct gp_period *period, bool is_sure)
{
    size_t compared = 0, alike = 0, alternating = 0;
    for (size_t i = 0; i < period->sample_count; i++) {
        struct gp_slice sample = period->samples[i], next = iteration_after(period, slice, sample);
        if (!next.count)
            continue;
        double with_next = gp_names_in_common(sequence, sample, next),
               with_second =
                   gp_names_in_common(sequence, sample, iteration_after(period, slice, next));
        compared++;
        /* Of the shorter one, since the length may vary. */
        alike += with_next * gp_ratio(GP_MAX(sample.count, next.count),
                                      GP_MIN(sample.count, next.count)) >=
                     LEAST_IN_COMMON &&
                 (is_sure || gp_order_in_common(sample, next) >= LEAST_IN_ORDER);
        alternating += with_second > with_next + 0.03;
        period->same_shapes += gp_variants_in_common(sequence, sample, next);
    }
    period->same_shapes /= (double)compared;
    period->alternates = alternating * 4 > compared * 3;
    return alike * 2 > compared;
}

static void describe(struct gp_period *period)
{
    qsort(period->samples, period->sample_count, sizeof *period->samples, by_time);
    period->typical = period->samples[(period->sample_count - 1) / 2];
    period->contents = gp_contents_of(period->typical);
    period->ns = period->iterations * gp_slice_ns(period->typical);
    size_t with_hint[32] = {0};
    for (size_t i = 0; i < period->sample_count; i++)
        for (gp_hints any = gp_contents_of(period->samples[i]).any; any; any &= any - 1)
            with_hint[__builtin_ctz(any)]++;
    period->contents.any = 0;
    for (unsigned bit = 0; bit < GP_COUNT(with_hint); bit++)
        period->contents.any |= (gp_hints)(with_hint[bit] * 2 > period->sample_count) << bit;
}

bool gp_period_of(const struct gp_kernel_sequence *sequence, struct gp_slice slice,
                  struct gp_marker marker, size_t length, struct gp_period *period)
{
    *period = (struct gp_period){marker};
    size_t last = SIZE_MAX, markers = 0, in_span = 0;
    for (size_t at = 0; at < slice.count; at++) {
        if (!gp_marker_is_at(marker, slice, at))
            continue;
        markers += period->iterations > 0;
        if (last != SIZE_MAX && (!length || gp_lengths_are_alike(at - last, length))) {
            add_iteration(period, slice, last, at);
            in_span = markers + 1;
        }
        last = at;
    }
    /* A marker that comes at random has some like gaps by chance. */
    if (period->iterations < FEWEST_ITERATIONS || period->iterations * 5 < in_span * 2 ||
        !compare_neighbours(sequence, slice, period,
                            !length || (period->iterations >= BEYOND_CHANCE &&
                                        period->iterations * 4 >= in_span * 3))) {
        free(period->runs.items);
        return false;
    }
    describe(period);
    return true;
}

static bool is_found(const recurrences *found, const struct tally *tally)
{
    GP_EACH (other, *found)
        if (gp_lengths_are_alike(other->tallies->length, tally->length) &&
            gp_overlap(tally->first, tally->last, other->tallies->first, other->tallies->last) >
                (tally->last - tally->first) / 2)
            return true;
    return false;
}

static int by_length(const void *a, const void *b)
{
    const struct gp_period *x = a, *y = b;
    return x->typical.count != y->typical.count
               ? GP_ORDER(x->typical.count, y->typical.count)
               : GP_ORDER(x->runs.items->from, y->runs.items->from);
}

gp_periods gp_periods_find(const struct gp_kernel_sequence *sequence, struct gp_slice slice)
{
    recurrences candidates = find_candidates(sequence, slice), found = {0};
    gp_periods periods = {0};
    size_t tries = 0;
    GP_SORT(candidates, by_merit);
    GP_EACH (candidate, candidates) {
        const struct tally *tally = candidate->tallies;
        struct gp_period period;
        if (periods.count == GP_MOST_PERIODS || is_found(&found, tally) || ++tries > MOST_TRIES ||
            !gp_period_of(sequence, slice, candidate->marker, tally->kernels / tally->iterations,
                          &period))
            continue;
        *GP_ADD(periods) = period;
        *GP_ADD(found) = *candidate;
    }
    GP_SORT(periods, by_length);
    free(candidates.items);
    free(found.items);
    return periods;
}

void gp_periods_free(gp_periods *periods)
{
    GP_EACH (period, *periods)
        free(period->runs.items);
    free(periods->items);
}

double gp_period_within(const struct gp_period *inner, const struct gp_period *outer)
{
    /* A run's first and last iterations reach beyond its markers. */
    size_t margin = outer->typical.count, kernels = 0;
    const struct gp_period_run *around = outer->runs.items, *end = around + outer->runs.count;
    GP_EACH (run, inner->runs) {
        while (around < end && around->to + margin <= run->from)
            around++;
        size_t at = run->from;
        for (const struct gp_period_run *each = around; each < end && at < run->to; each++) {
            size_t from = each->from - GP_MIN(each->from, margin), to = each->to + margin;
            if (from >= run->to)
                break;
            kernels += gp_overlap(at, run->to, from, to);
            at = GP_MAX(at, to);
        }
    }
    return gp_ratio(kernels, inner->kernels);
}
