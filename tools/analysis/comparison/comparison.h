/* Two runs of one job, side by side. It borrows from both analyses. */
#ifndef GP_COMPARISON_H
#define GP_COMPARISON_H

#include "analysis/sources/changes.h"

/* What the runs are compared by: the step of the phase in focus; else the span of the GPU's work;
 * else the time in regions. Kernels and the split are for each GPU, and for each step if there are
 * steps. */
enum gp_measure { GP_BY_STEP, GP_BY_SPAN, GP_BY_REGIONS };
extern const char *const gp_measure_names[];

/* The launches of one name, whatever their shapes. */
struct gp_kernel_change {
    const struct gp_kernel_row
        *rows[GP_SIDES]; /* the shape with most time; NULL if it did not run */
    double launches[GP_SIDES];
    struct gp_change change;
};

/* The mean steady instance of the region at one path. */
struct gp_region_change {
    char *path;
    const struct gp_region_row *regions[GP_SIDES];
    struct gp_change change;
    double weight;
};

/* A phase that recurs in either run. */
struct gp_phase_change {
    const struct gp_phase_row *rows[GP_SIDES]; /* NULL in a run that lacks it */
    struct gp_change change;                   /* of its step; unjudged unless both have steps */
    double weight;                             /* its share of the steady time before */
};

struct gp_comparison {
    const struct gp_analysis *sides[GP_SIDES];
    enum gp_measure measure;
    struct gp_change overall;
    double split_ns[GP_SIDES][GP_IDLE_END];
    GP_LIST(struct gp_phase_change) phases;   /* those in focus come first */
    GP_LIST(struct gp_kernel_change) kernels; /* the largest change first, as are the regions */
    GP_LIST(struct gp_region_change) regions;
    gp_source_changes operators, modules; /* empty unless both runs have them for most time */
    GP_LIST(char *) caveats;              /* what makes the two hard to compare */
};

/* Runs of one program differ by more than their own steps do, so no change under `any` counts. The
 * host's pace differs more, so nor does one in the time that it sets, under `host` of that time. */
struct gp_noise {
    double any, host;
};

#define GP_DEFAULT_NOISE ((struct gp_noise){0.02, 0.10})

/* Puts the focus of the run after on the phase that the run before has it on, if it has steps
 * there. Call it before the rules. */
void gp_comparison_match_focus(const struct gp_analysis *before, struct gp_analysis *after);

/* "median step", "span of GPU work" and so on. */
const char *gp_measure_words(const struct gp_comparison *comparison);

/* A change counts once it passes both two standard errors and `noise`. Says why and returns false
 * if there is nothing to compare. Either way `comparison` must be freed. */
bool gp_compare(struct gp_comparison *comparison, const struct gp_analysis *before,
                const struct gp_analysis *after, struct gp_noise noise);

void gp_comparison_free(struct gp_comparison *comparison);

#endif
