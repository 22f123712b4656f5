#include "analysis/comparison/change.h"

#include <math.h>

const char *const gp_judgement_names[] = {"unknown", "noise", "faster", "slower"};

void gp_change_judge(struct gp_change *change, const double errors[GP_SIDES], double noise)
{
    double before = change->ns[GP_BEFORE], after = change->ns[GP_AFTER];
    double error = hypot(errors[GP_BEFORE], errors[GP_AFTER]);
    change->share = after / before - 1;
    change->scatter = 2 * error / before;
    change->margin = isnan(error) ? NAN : fmax(change->scatter, noise);
    change->judgement = isnan(error) || isnan(after - before)                     ? GP_UNJUDGED
                        : fabs(after - before) <= fmax(2 * error, noise * before) ? GP_NOISE
                        : after < before                                          ? GP_FASTER
                                                                                  : GP_SLOWER;
}

/* Ranks take their steps together, so each step is one repeat however many ranks took it. */
static double repeats_of(const struct gp_steps_row *steps)
{
    double repeats = 0;
    GP_EACH (process, steps->by_process)
        repeats = fmax(repeats, process->ns.weight);
    return repeats;
}

/* The middle half of a normal distribution is 1.349 standard deviations wide, and the error of a
 * median is 1.253 times that of a mean. */
static double error_of_median(const struct gp_distribution *values, double repeats)
{
    double middle = gp_distribution_quantile(values, 0.75) - gp_distribution_quantile(values, 0.25);
    return middle / 1.349 * 1.253 / sqrt(repeats);
}

/* Where the pace drifts, neighbouring steps are alike, and the stretches of the run are the
 * repeats.
 */
static double error_from_drift(const struct gp_steps_row *steps)
{
    struct gp_distribution means = {0};
    for (size_t i = 0; i < GP_STRETCHES; i++)
        if (steps->trend.stretches[i].weight > 0)
            gp_distribution_add(&means, gp_round_down(gp_mean_of(steps->trend.stretches[i])));
    double error =
        means.count > GP_FEWEST_REPEATS ? error_of_median(&means, (double)means.count) : 0;
    gp_distribution_free(&means);
    return error;
}

static double median_step(const struct gp_steps_row *steps, double *error)
{
    double repeats = repeats_of(steps);
    *error = repeats < GP_FEWEST_REPEATS
                 ? NAN
                 : fmax(error_of_median(&steps->times, repeats), error_from_drift(steps));
    return gp_distribution_quantile(&steps->times, 0.5);
}

/* Each rank has the slowest step, so as many are left out. */
static double mean_without_slowest(const struct gp_steps_row *steps, double *error)
{
    const struct gp_distribution *times = &steps->times;
    double mean = gp_distribution_mean(times), deviation = gp_distribution_deviation(times);
    double count = (double)times->count, squares = deviation * deviation * (count - 1), excess = 0;
    for (size_t i = 0; i < GP_MIN(steps->by_process.count, steps->slowest.count); i++) {
        double over = (double)steps->slowest.items[i].duration_ns - mean;
        count--;
        excess -= over;
        squares -= over * over;
    }
    double variance = fmax(squares - excess * excess / count, 0) / (count - 1),
           repeats = repeats_of(steps) - 1;
    *error =
        repeats < GP_FEWEST_REPEATS ? NAN : fmax(sqrt(variance / repeats), error_from_drift(steps));
    return mean + excess / count;
}

struct gp_change gp_change_of_steps(const struct gp_steps_row *before,
                                    const struct gp_steps_row *after, double noise)
{
    double errors[GP_SIDES];
    struct gp_change median = {
        {median_step(before, &errors[GP_BEFORE]), median_step(after, &errors[GP_AFTER])}};
    gp_change_judge(&median, errors, noise);
    struct gp_change mean = {{mean_without_slowest(before, &errors[GP_BEFORE]),
                              mean_without_slowest(after, &errors[GP_AFTER])},
                             .by_mean = true};
    gp_change_judge(&mean, errors, noise);
    return mean.judgement == GP_SLOWER && mean.share > median.share + mean.margin ? mean : median;
}
