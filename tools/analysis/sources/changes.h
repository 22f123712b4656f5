/* The GPU time of each operator and each module, in two runs of one job. */
#ifndef GP_ANALYSIS_SOURCE_CHANGES_H
#define GP_ANALYSIS_SOURCE_CHANGES_H

#include "analysis/comparison/change.h"
#include "analysis/results.h"

/* Lines and shapes are what a fix changes, so an operator is known by its name and pass alone. */
struct gp_source_change {
    const char *name, *kind; /* an operator and its pass, or a module's path and its class */
    double calls[GP_SIDES];  /* of an operator */
    struct gp_change change;
};

typedef GP_LIST(struct gp_source_change) gp_source_changes;

/* How the totals of the two phases in focus are compared. */
struct gp_source_scale {
    double units[GP_SIDES]; /* what they are divided by */
    double noise;           /* NaN if no change can be judged */
};

/* The largest change first. They borrow from the analyses, and the caller frees the list. */
gp_source_changes gp_operator_changes(const struct gp_analysis *const sides[GP_SIDES],
                                      const struct gp_source_scale *scale);
gp_source_changes gp_module_changes(const struct gp_analysis *const sides[GP_SIDES],
                                    const struct gp_source_scale *scale);

#endif
