/* What a slice of kernels holds, and how alike two slices are. */
#ifndef GP_CONTENTS_H
#define GP_CONTENTS_H

#include "prescan/loops/kernel_sequence.h"

/* A layer has at most so many matrix products, attention kernels and normalisations. */
enum { GP_MOST_NEURAL_IN_A_LAYER = 24 };

struct gp_contents {
    gp_hints any, all; /* the hints that any kernel has, and that all have */
    uint64_t count, neural, matrix, kernel_ns;
};

struct gp_contents gp_contents_of(struct gp_slice slice);
void gp_contents_add(struct gp_contents *contents, const struct gp_contents *more);

/* Each is a backward pass that follows a forward one. */
uint64_t gp_batches_in(struct gp_slice slice);

/* Up to the cut before the kernel that follows it. */
static inline uint64_t gp_slice_ns(struct gp_slice slice)
{
    uint64_t from = slice.items->cut, to = slice.items[slice.count].cut;
    return to - GP_MIN(from, to);
}

static inline struct gp_slice gp_slice_of(struct gp_slice whole, size_t from, size_t to)
{
    return (struct gp_slice){whole.items + from, to - from};
}

/* Iterations of one loop may differ by a few kernels. */
static inline bool gp_lengths_are_alike(size_t a, size_t b)
{
    return GP_MAX(a, b) - GP_MIN(a, b) <= GP_MIN(a, b) / 8;
}

/* How many kernels have each name, or each variant. For the caller to free. */
uint32_t *gp_count_names(const struct gp_kernel_sequence *sequence, struct gp_slice slice);
uint32_t *gp_count_variants(const struct gp_kernel_sequence *sequence, struct gp_slice slice);

/* The share of the longer one's kernels that the other has too, in any order. */
double gp_names_in_common(const struct gp_kernel_sequence *sequence, struct gp_slice a,
                          struct gp_slice b);
double gp_variants_in_common(const struct gp_kernel_sequence *sequence, struct gp_slice a,
                             struct gp_slice b);

/* The same for runs of three names, which shows whether they come in the same order. */
double gp_order_in_common(struct gp_slice a, struct gp_slice b);

/* Whether the kernels make one token of a language model, given the words around their launches. */
bool gp_hints_show_a_token(gp_hints hints);

#endif
