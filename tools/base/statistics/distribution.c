#include "base/statistics/distribution.h"

#include "base/units.h"

#include <math.h>

/* Each power of two is split into 64 buckets. */
enum { FINE_BITS = 6, FINE = 1 << FINE_BITS };

static size_t bucket_of(uint64_t value)
{
    if (value < FINE)
        return value;
    unsigned shift = (unsigned)(63 - FINE_BITS - __builtin_clzll(value));
    return (size_t)shift * FINE + (value >> shift);
}

static double middle_of(size_t bucket)
{
    if (bucket < 2 * (size_t)FINE)
        return (double)bucket;
    return ldexp((double)(bucket % FINE + FINE) + 0.5, (int)(bucket / FINE) - 1);
}

static void count_in_bucket(struct gp_distribution *d, size_t bucket, uint64_t times)
{
    if (bucket < d->lowest_bucket) {
        size_t more = d->lowest_bucket - bucket, count = d->values.count;
        gp_list_reach(&d->values, sizeof(uint64_t), count + more - 1);
        memmove(d->values.items + more, d->values.items, count * sizeof(uint64_t));
        memset(d->values.items, 0, more * sizeof(uint64_t));
        d->lowest_bucket = bucket;
    }
    *GP_AT(d->values, bucket - d->lowest_bucket) += times;
}

static __attribute__((noinline)) void keep_value(struct gp_distribution *d, uint64_t value)
{
    if (gp_distribution_is_exact(d)) {
        *GP_ADD(d->values) = value;
        return;
    }
    if (d->count == GP_EXACT_VALUES + 1) {
        uint64_t *exact = d->values.items;
        memset(&d->values, 0, sizeof d->values);
        d->lowest_bucket = bucket_of(d->min);
        for (size_t i = 0; i < GP_EXACT_VALUES; i++)
            count_in_bucket(d, bucket_of(exact[i]), 1);
        free(exact);
    }
    count_in_bucket(d, bucket_of(value), 1);
}

void gp_distribution_add(struct gp_distribution *d, uint64_t value)
{
    if (!d->count++)
        d->first = d->min = value;
    d->min = GP_MIN(d->min, value);
    d->max = GP_MAX(d->max, value);
    d->total += value;
    double difference = (double)(int64_t)(value - d->first);
    d->squares += difference * difference;

    size_t place = d->count > GP_EXACT_VALUES + 1 ? bucket_of(value) - d->lowest_bucket : SIZE_MAX;
    if (place < d->values.count)
        d->values.items[place]++;
    else
        keep_value(d, value);
}

void gp_distribution_absorb(struct gp_distribution *d, struct gp_distribution *more)
{
    if (d->count < more->count) {
        struct gp_distribution fewer = *d;
        *d = *more;
        *more = fewer;
    }
    if (gp_distribution_is_exact(more)) {
        GP_EACH (value, more->values)
            gp_distribution_add(d, *value);
    } else {
        for (size_t i = 0; i < more->values.count; i++)
            count_in_bucket(d, more->lowest_bucket + i, more->values.items[i]);
        double count = (double)more->count, apart = (double)(int64_t)(more->first - d->first);
        double differences = count * (gp_distribution_mean(more) - (double)more->first);
        d->squares += more->squares + 2 * apart * differences + count * apart * apart;
        d->count += more->count;
        d->total += more->total;
        d->min = GP_MIN(d->min, more->min);
        d->max = GP_MAX(d->max, more->max);
    }
    gp_distribution_free(more);
}

void gp_distribution_histogram(const struct gp_distribution *d, uint64_t *bins, size_t count)
{
    bool exact = gp_distribution_is_exact(d);
    double least = fmax((double)d->min, 1), span = log(fmax((double)d->max, 1) / least);
    for (size_t i = 0; i < d->values.count; i++) {
        double value = exact ? (double)d->values.items[i] : middle_of(i + d->lowest_bucket);
        double place = span > 0 ? log(fmax(value, least) / least) / span * (double)count : 0;
        bins[(size_t)fmin(place, (double)count - 1)] += exact ? 1 : d->values.items[i];
    }
}

double gp_distribution_mean(const struct gp_distribution *d)
{
    return gp_ratio(d->total, d->count);
}

double gp_distribution_deviation(const struct gp_distribution *d)
{
    if (d->count < 2)
        return d->count ? 0 : NAN;
    double count = (double)d->count, shift = gp_distribution_mean(d) - (double)d->first;
    return sqrt(fmax(0, d->squares - count * shift * shift) / (count - 1));
}

static int by_value(const void *a, const void *b)
{
    return GP_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool is_sorted(const struct gp_distribution *d)
{
    for (size_t i = 1; i < d->values.count; i++)
        if (d->values.items[i - 1] > d->values.items[i])
            return false;
    return true;
}

double gp_distribution_quantile(const struct gp_distribution *d, double q)
{
    if (!d->count)
        return NAN;
    double rank = q * (double)(d->count - 1);
    if (gp_distribution_is_exact(d)) {
        if (!is_sorted(d))
            GP_SORT(d->values, by_value); /* their order means nothing, so this changes nothing */
        double below = (double)d->values.items[(size_t)rank],
               above = (double)d->values.items[(size_t)ceil(rank)];
        return below + (above - below) * (rank - floor(rank));
    }
    size_t bucket = 0;
    for (uint64_t seen = 0; (double)(seen += d->values.items[bucket]) <= rank;)
        bucket++;
    return fmin(fmax(middle_of(bucket + d->lowest_bucket), (double)d->min), (double)d->max);
}

void gp_distribution_free(struct gp_distribution *d)
{
    free(d->values.items);
    *d = (struct gp_distribution){0};
}

uint64_t gp_nth_largest(uint64_t *values, size_t count, size_t n)
{
    if (!n || n > count)
        return 0;
    qsort(values, count, sizeof *values, by_value);
    return values[count - n];
}
