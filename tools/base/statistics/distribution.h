/* Summary statistics of a stream of values, in bounded memory. Zeroed is empty. */
#ifndef GP_DISTRIBUTION_H
#define GP_DISTRIBUTION_H

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

/* Quantiles are exact up to this many values, and within 0.8% beyond. */
#define GP_EXACT_VALUES 4096

struct gp_distribution {
    uint64_t count, total, min, max;
    double squares; /* of the differences from `first`, which keeps the variance accurate */
    uint64_t first;
    GP_LIST(uint64_t) values; /* or, past GP_EXACT_VALUES, the counts of buckets */
    size_t lowest_bucket;
};

void gp_distribution_add(struct gp_distribution *distribution, uint64_t value);

/* Adds all of `more`, and frees it. */
void gp_distribution_absorb(struct gp_distribution *distribution, struct gp_distribution *more);

/* These give NaN for no values. Quantiles interpolate between ranks. */
double gp_distribution_mean(const struct gp_distribution *distribution);
double gp_distribution_deviation(const struct gp_distribution *distribution);
double gp_distribution_quantile(const struct gp_distribution *distribution, double q);

/* Adds how many values lie in each of `count` bins, which divide the span from the least to the
 * greatest into equal ratios. */
void gp_distribution_histogram(const struct gp_distribution *distribution, uint64_t *bins,
                               size_t count);

static inline bool gp_distribution_is_exact(const struct gp_distribution *distribution)
{
    return distribution->count <= GP_EXACT_VALUES;
}

void gp_distribution_free(struct gp_distribution *distribution);

/* Counts from 1, and is 0 if there is no such value. It sorts them. */
uint64_t gp_nth_largest(uint64_t *values, size_t count, size_t n);

#endif
