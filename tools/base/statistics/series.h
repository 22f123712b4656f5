/* Running means, and how far one can be trusted. Zeroed is empty, and NaN is unknown. */
#ifndef GP_SERIES_H
#define GP_SERIES_H

#include <stddef.h>
#include <stdint.h>

struct gp_mean {
    double sum, weight;
};

static inline double gp_mean_of(struct gp_mean mean)
{
    return mean.weight > 0 ? mean.sum / mean.weight : __builtin_nan("");
}

static inline void gp_mean_add(struct gp_mean *mean, double value, double weight)
{
    mean->sum += value * weight;
    mean->weight += weight;
}

static inline void gp_mean_join(struct gp_mean *mean, struct gp_mean more)
{
    mean->sum += more.sum;
    mean->weight += more.weight;
}

struct gp_moments {
    double count, sum, squares;
};

static inline void gp_moments_add(struct gp_moments *moments, double value)
{
    moments->count++;
    moments->sum += value;
    moments->squares += value * value;
}

void gp_moments_join(struct gp_moments *moments, const struct gp_moments *more);

/* The standard error of the mean, if the values are independent. */
double gp_moments_error(const struct gp_moments *moments);

/* The mean in each of some equal stretches of time. */
enum { GP_STRETCHES = 16 };
struct gp_series {
    struct gp_mean stretches[GP_STRETCHES];
};

/* A time outside `from` and `to` goes to the nearest stretch. */
void gp_series_add(struct gp_series *series, uint64_t from, uint64_t to, uint64_t time,
                   double value);
void gp_series_join(struct gp_series *series, const struct gp_series *more);

/* The change from the first third of the stretches that have values to the last, as a share. The
 * very first is left out as warm-up. */
double gp_series_drift(const struct gp_series *series);

#endif
