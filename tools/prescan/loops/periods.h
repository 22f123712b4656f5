/* Finds the periods in a slice of kernels. Loops lie within loops, so there may be several: a
 * layer, a batch, an optimizer step, an epoch. */
#ifndef GP_PERIODS_H
#define GP_PERIODS_H

#include "prescan/loops/contents.h"

/* Something that comes once in each iteration. */
struct gp_marker {
    enum { GP_BY_NAME, GP_BY_VARIANT, GP_BY_PAIR_OF_NAMES, GP_BY_HINT } by;
    uint32_t value;
};

static inline bool gp_marker_is_at(struct gp_marker marker, struct gp_slice slice, size_t at)
{
    const struct gp_sequenced *kernel = &slice.items[at];
    switch (marker.by) {
    case GP_BY_NAME:
        return kernel->name == marker.value;
    case GP_BY_VARIANT:
        return kernel->variant == marker.value;
    case GP_BY_PAIR_OF_NAMES:
        return at && ((uint32_t)kernel[-1].name << 16 | kernel->name) == marker.value;
    default:
        return kernel->hints & marker.value;
    }
}

/* The slice's count if there is none from there on. */
static inline size_t gp_next_marker(struct gp_marker marker, struct gp_slice slice, size_t from)
{
    while (from < slice.count && !gp_marker_is_at(marker, slice, from))
        from++;
    return from;
}

/* From one marker to another, with iterations of a like length between them. */
struct gp_period_run {
    size_t from, to, iterations;
};

enum { GP_PERIOD_SAMPLES = 15, GP_MOST_PERIODS = 24 };

struct gp_period {
    struct gp_marker marker;
    GP_LIST(struct gp_period_run) runs;
    size_t iterations, kernels;

    /* Iterations, from marker to marker, in the order of their time. */
    struct gp_slice samples[GP_PERIOD_SAMPLES];
    size_t sample_count;
    struct gp_slice typical;
    struct gp_contents contents; /* of that, but `any` is what most of the samples have */
    uint64_t ns;                 /* of all the iterations, had each been typical */
    double same_shapes;          /* the share of them that two iterations in a row have in common */
    bool alternates;             /* an iteration is less like the next than the one after that */
};

typedef GP_LIST(struct gp_period) gp_periods;

/* The shortest first. The slice needs an entry after its last. */
gp_periods gp_periods_find(const struct gp_kernel_sequence *sequence, struct gp_slice slice);
void gp_periods_free(gp_periods *periods);

/* The period of one marker, with iterations of `length` kernels, or of any length if that is 0.
 * Returns false if they are too few or too unlike. */
bool gp_period_of(const struct gp_kernel_sequence *sequence, struct gp_slice slice,
                  struct gp_marker marker, size_t length, struct gp_period *period);

/* The share of the first one's kernels that lie in the second's iterations. */
double gp_period_within(const struct gp_period *inner, const struct gp_period *outer);

#endif
