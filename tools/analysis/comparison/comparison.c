#include "analysis/comparison/comparison.h"

#include "analysis/analysis.h"
#include "analysis/phases.h"
#include "base/error.h"

#include <math.h>

const char *const gp_measure_names[] = {"step", "span", "regions"};

const char *gp_measure_words(const struct gp_comparison *comparison)
{
    static const char *const words[] = {"median step", "span of GPU work", "time in regions"};
    return comparison->overall.by_mean ? "mean step" : words[comparison->measure];
}

void gp_comparison_match_focus(const struct gp_analysis *before, struct gp_analysis *after)
{
    const struct gp_phase_row *same = gp_phase_row_of(after, before->focus);
    if (!same || !same->steps || same->phase == after->focus)
        return;
    after->job->focus = same->phase;
    gp_analysis_focus(after, same->phase);
}

/* Returns what a total over the side's devices is divided by. */
static double measure(struct gp_comparison *comparison, int side)
{
    const struct gp_analysis *analysis = comparison->sides[side];
    bool steps = comparison->measure == GP_BY_STEP;
    const struct gp_split *split = steps ? &analysis->steady->split : &analysis->whole;
    double ns = steps ? gp_distribution_mean(&analysis->steps->times)
                : comparison->measure == GP_BY_SPAN
                    ? gp_ratio(GP_OBSERVED(split), analysis->devices.count)
                    : gp_ratio(analysis->summary->in_regions_ns, analysis->processes.count);
    double units = (double)GP_OBSERVED(split) / ns;
    comparison->overall.ns[side] = ns;
    for (int part = 0; part < GP_IDLE_END; part++)
        comparison->split_ns[side][part] = (double)split->parts[part] / units;
    return units;
}

/* The share of the time that the host's pace sets, or 0 if the change lies mostly elsewhere. */
static double host_share(const struct gp_comparison *comparison)
{
    const double *all = comparison->overall.ns;
    double paced[GP_SIDES];
    for (int side = 0; side < GP_SIDES; side++)
        paced[side] =
            comparison->split_ns[side][GP_IDLE_LAUNCH] + comparison->split_ns[side][GP_IDLE_HOST];
    return (paced[GP_AFTER] - paced[GP_BEFORE]) / (all[GP_AFTER] - all[GP_BEFORE]) > 0.5
               ? paced[GP_BEFORE] / all[GP_BEFORE]
               : 0;
}

static void add_phase(struct gp_comparison *comparison, const struct gp_phase_row *before,
                      const struct gp_phase_row *after, struct gp_noise noise)
{
    struct gp_phase_change *phase = GP_ADD(comparison->phases);
    *phase = (struct gp_phase_change){{before, after}, {{NAN, NAN}, NAN, NAN, NAN}};
    for (int side = 0; side < GP_SIDES; side++)
        if (phase->rows[side] && phase->rows[side]->steps)
            phase->change.ns[side] =
                gp_distribution_quantile(&phase->rows[side]->steps->times, 0.5);
    if (before)
        phase->weight =
            gp_ratio(before->span_ns, gp_recurring_phases(comparison->sides[GP_BEFORE]).ns);
    if (before && before->steps && after && after->steps)
        phase->change = gp_change_of_steps(before->steps, after->steps,
                                           fmax(noise.any, noise.host * (1 - before->busy)));
}

static void compare_phases(struct gp_comparison *comparison, struct gp_noise noise)
{
    const struct gp_analysis *before = comparison->sides[GP_BEFORE],
                             *after = comparison->sides[GP_AFTER];
    if (comparison->measure != GP_BY_STEP)
        return;
    add_phase(comparison, gp_phase_row_of(before, before->focus),
              gp_phase_row_of(after, after->focus), noise);
    comparison->phases.items->change = comparison->overall;
    for (enum gp_phase phase = 0; phase < GP_PHASE_COUNT && !before->job->options.phase; phase++) {
        const struct gp_phase_row *a = phase == before->focus ? NULL
                                                              : gp_phase_row_of(before, phase),
                                  *b = phase == after->focus ? NULL : gp_phase_row_of(after, phase);
        if (gp_phase_recurs(phase) && (a || b))
            add_phase(comparison, a, b, noise);
    }
}

struct named {
    char *name;
    int side;
    const void *row;
    size_t index;
};

typedef GP_LIST(struct named) names;

static int by_name(const void *a, const void *b)
{
    const struct named *x = a, *y = b;
    int order = strcmp(x->name, y->name);
    return order ? order : GP_ORDER(x->index, y->index);
}

static double size_of(const struct gp_change *change)
{
    return fabs(fmax(change->ns[GP_AFTER], 0) - fmax(change->ns[GP_BEFORE], 0));
}

static int by_kernel_change(const void *a, const void *b)
{
    return GP_ORDER(size_of(&((const struct gp_kernel_change *)b)->change),
                    size_of(&((const struct gp_kernel_change *)a)->change));
}

static void compare_kernels(struct gp_comparison *comparison, const double *units, double noise)
{
    bool steps = comparison->measure == GP_BY_STEP;
    names all = {0};
    for (int side = 0; side < GP_SIDES; side++)
        GP_EACH (row, comparison->sides[side]->kernels)
            if (!steps || (*row)->steady_ns)
                *GP_ADD(all) = (struct named){(char *)(*row)->name, side, *row, (*row)->id};
    GP_SORT(all, by_name);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        struct gp_kernel_change *kernel = GP_ADD(comparison->kernels);
        double errors[GP_SIDES] = {0};
        uint64_t repeats[GP_SIDES] = {0};
        for (; end < all.count && !strcmp(all.items[first].name, all.items[end].name); end++) {
            const struct gp_kernel_row *row = all.items[end].row;
            int side = all.items[end].side;
            uint64_t count = steps ? row->steady_count : row->durations.count;
            kernel->rows[side] = kernel->rows[side] ? kernel->rows[side] : row;
            kernel->launches[side] += (double)count / units[side];
            kernel->change.ns[side] += (double)(steps ? row->steady_ns : row->own_ns) / units[side];
            repeats[side] += count;
            if (count)
                errors[side] = hypot(errors[side], gp_distribution_deviation(&row->durations) *
                                                       sqrt((double)count) / units[side]);
        }
        for (int side = 0; side < GP_SIDES; side++)
            errors[side] =
                kernel->rows[side] && repeats[side] < GP_FEWEST_REPEATS ? NAN : errors[side];
        /* The steady state may cut a step, and with it a launch, at either end. */
        gp_change_judge(&kernel->change, errors,
                        noise + (steps ? 1 / fmin(units[GP_BEFORE], units[GP_AFTER]) : 0));
    }
    GP_SORT(comparison->kernels, by_kernel_change);
    free(all.items);
}

/* Time that only one run attributes would look like a change. */
static bool both_cover(struct gp_comparison *comparison, const char *what, double before,
                       double after)
{
    bool both = fmin(before, after) > 0.5;
    if (!both && fmax(before, after) > 0.5)
        *GP_ADD(comparison->caveats) = gp_format("The runs are not compared by %s, which is known "
                                                 "for only %s of GPU time before and %s after.",
                                                 what, GP_SHARE(before), GP_SHARE(after));
    return both;
}

static void compare_sources(struct gp_comparison *comparison, const double *units, double noise)
{
    struct gp_source_scale scale = {.noise = NAN};
    double fewest = fmin(units[GP_BEFORE], units[GP_AFTER]);
    if (comparison->measure == GP_BY_STEP && comparison->overall.judgement)
        scale.noise = noise + 1 / fewest;
    memcpy(scale.units, units, sizeof scale.units);
    const struct gp_attribution *before = &comparison->sides[GP_BEFORE]->trust->attribution,
                                *after = &comparison->sides[GP_AFTER]->trust->attribution;
    /* A change in how much is attributed is no change in the job. */
    scale.noise += fabs(before->with_operator - after->with_operator);
    if (both_cover(comparison, "operator", before->with_operator, after->with_operator))
        comparison->operators = gp_operator_changes(comparison->sides, &scale);
    if (both_cover(comparison, "module", before->with_module, after->with_module))
        comparison->modules = gp_module_changes(comparison->sides, &scale);
}

static int by_weight(const void *a, const void *b)
{
    return GP_ORDER(((const struct gp_region_change *)b)->weight,
                    ((const struct gp_region_change *)a)->weight);
}

static void compare_regions(struct gp_comparison *comparison, double noise)
{
    names all = {0};
    for (int side = 0; side < GP_SIDES; side++)
        GP_EACH (region, comparison->sides[side]->regions)
            if ((*region)->steady.count > 0)
                *GP_ADD(all) =
                    (struct named){gp_range_path(comparison->sides[side]->job, (*region)->node),
                                   side, *region, (*region)->index};
    GP_SORT(all, by_name);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        struct gp_region_change *row = GP_ADD(comparison->regions);
        *row = (struct gp_region_change){all.items[first].name, .change = {{NAN, NAN}}};
        double errors[GP_SIDES] = {NAN, NAN}, count = 0;
        for (; end < all.count && !strcmp(row->path, all.items[end].name); end++) {
            const struct gp_region_row *region = all.items[end].row;
            int side = all.items[end].side;
            double ranks = fmax((double)comparison->sides[side]->ranks.count, 1);
            row->regions[side] = region;
            row->change.ns[side] = region->steady.sum / region->steady.count;
            if (region->steady.count / ranks >= GP_FEWEST_REPEATS)
                errors[side] = gp_moments_error(&region->steady) * sqrt(ranks);
            count = fmax(count, region->steady.count);
            if (end > first)
                free(all.items[end].name);
        }
        gp_change_judge(&row->change, errors, noise);
        row->weight = size_of(&row->change) * count;
    }
    GP_SORT(comparison->regions, by_weight);
    free(all.items);
}

static const struct gp_process *stepper(const struct gp_analysis *analysis)
{
    return analysis->steps->slowest.count ? analysis->steps->slowest.items->process : NULL;
}

static void note_differences(struct gp_comparison *comparison)
{
    const struct gp_analysis *a = comparison->sides[GP_BEFORE], *b = comparison->sides[GP_AFTER];
    if (a->devices.count && b->devices.count) {
        const char *before = gp_text(a->job, a->devices.items[0]->gpu->limits.name),
                   *after = gp_text(b->job, b->devices.items[0]->gpu->limits.name);
        if (*before && *after && strcmp(before, after) != 0)
            *GP_ADD(comparison->caveats) =
                gp_format("The GPUs differ: %s before, %s after.", before, after);
    }
    if (a->ranks.count != b->ranks.count)
        *GP_ADD(comparison->caveats) =
            gp_format("The runs have %zu and %zu ranks.", a->ranks.count, b->ranks.count);
    if (comparison->measure != GP_BY_STEP)
        *GP_ADD(comparison->caveats) =
            gp_format("No repeating step was found %s, so whole runs are compared. They must do "
                      "the same work, and noise cannot be judged. To compare steps, put an NVTX "
                      "range around each step.",
                      stepper(a)   ? "after"
                      : stepper(b) ? "before"
                                   : "in either run");
    else if (a->steps->source != b->steps->source)
        *GP_ADD(comparison->caveats) =
            gp_format("One run's steps were found from a range and the other's from its kernels; "
                      "check that they are the same unit of work.");
    if (comparison->measure == GP_BY_STEP && a->focus != b->focus)
        *GP_ADD(comparison->caveats) =
            gp_format("The second run has no %s steps, so its %s steps are compared instead.",
                      gp_phase_names[a->focus], gp_phase_names[b->focus]);
    if (a->steps->batches && b->steps->batches && a->steps->batches != b->steps->batches)
        *GP_ADD(comparison->caveats) =
            gp_format("The backward passes in a step went from %s to %s.",
                      GP_NUMBER(a->steps->batches), GP_NUMBER(b->steps->batches));
    for (int side = 0; side < GP_SIDES; side++) {
        const struct gp_trust_row *trust = comparison->sides[side]->trust;
        if (!trust->clean_end || trust->dropped || trust->damaged_frames || trust->losses.count ||
            comparison->sides[side]->job->missing_count)
            *GP_ADD(comparison->caveats) =
                gp_format("The trace from %s is incomplete; its own report says what is missing.",
                          side == GP_BEFORE ? "before" : "after");
    }
}

bool gp_compare(struct gp_comparison *comparison, const struct gp_analysis *before,
                const struct gp_analysis *after, struct gp_noise noise)
{
    *comparison = (struct gp_comparison){{before, after}};
    if (stepper(before) && stepper(after))
        comparison->measure = GP_BY_STEP;
    else if (GP_BUSY(&before->whole) && GP_BUSY(&after->whole))
        comparison->measure = GP_BY_SPAN;
    else if (before->summary->in_regions_ns && after->summary->in_regions_ns)
        comparison->measure = GP_BY_REGIONS;
    else
        return gp_error("there is nothing to compare: the two runs have neither GPU work nor NVTX "
                        "ranges in common.");
    double units[GP_SIDES];
    for (int side = 0; side < GP_SIDES; side++)
        units[side] = measure(comparison, side);
    double least = fmax(noise.any, noise.host * host_share(comparison));
    if (comparison->measure == GP_BY_STEP)
        comparison->overall = gp_change_of_steps(before->steps, after->steps, least);
    else
        gp_change_judge(&comparison->overall, (double[]){NAN, NAN}, least);
    compare_phases(comparison, noise);
    compare_kernels(comparison, units, noise.any);
    compare_regions(comparison, least);
    note_differences(comparison);
    compare_sources(comparison, units, noise.any);
    return true;
}

void gp_comparison_free(struct gp_comparison *comparison)
{
    GP_EACH (region, comparison->regions)
        free(region->path);
    GP_EACH (caveat, comparison->caveats)
        free(*caveat);
    free(comparison->phases.items);
    free(comparison->kernels.items);
    free(comparison->regions.items);
    free(comparison->operators.items);
    free(comparison->modules.items);
    free(comparison->caveats.items);
}
