#include "base/statistics/series.h"

#include <math.h>

void gp_moments_join(struct gp_moments *moments, const struct gp_moments *more)
{
    moments->count += more->count;
    moments->sum += more->sum;
    moments->squares += more->squares;
}

double gp_moments_error(const struct gp_moments *m)
{
    if (m->count < 2)
        return NAN;
    return sqrt(fmax(0, m->squares - m->sum * m->sum / m->count) / (m->count - 1) / m->count);
}

void gp_series_add(struct gp_series *series, uint64_t from, uint64_t to, uint64_t time,
                   double value)
{
    size_t stretch = time <= from ? 0
                     : time >= to ? GP_STRETCHES - 1
                                  : (time - from) / ((to - from) / GP_STRETCHES + 1);
    gp_mean_add(&series->stretches[stretch], value, 1);
}

void gp_series_join(struct gp_series *series, const struct gp_series *more)
{
    for (int i = 0; i < GP_STRETCHES; i++)
        gp_mean_join(&series->stretches[i], more->stretches[i]);
}

static int means_of(const struct gp_series *series, double *means)
{
    int count = 0;
    for (int i = 0; i < GP_STRETCHES; i++)
        if (series->stretches[i].weight > 0)
            means[count++] = gp_mean_of(series->stretches[i]);
    return count;
}

double gp_series_drift(const struct gp_series *series)
{
    double means[GP_STRETCHES], early = 0, late = 0;
    int count = means_of(series, means);
    for (int i = 0; i < (count - 1) / 3; i++) {
        early += means[1 + i];
        late += means[count - 1 - i];
    }
    return early > 0 ? late / early - 1 : NAN;
}
