/* Which counters to sample on which chip. Each set must fit in one pass. Constant data. */
#ifndef GP_METRIC_SETS_H
#define GP_METRIC_SETS_H

#include <gpuprobe/records.h>

#include <stdbool.h>

#define GP_SET_MAX_METRICS 16

struct gp_metric_set {
    const char *name;
    const char *chips;   /* a pattern for fnmatch */
    const char *checked; /* the chips on which it was compared with Nsight Compute */
    struct {
        unsigned field; /* an enum gp_metric or gp_detail; metrics that share one are added up */
        const char *name;
    } metrics[GP_SET_MAX_METRICS + 1];
};

/* Never NULL: a chip with no set of its own gets the generic one. */
const struct gp_metric_set *gp_metric_set_for(const char *chip, bool generic);

/* The two sets of enum gp_detail, which are sampled in later passes. `pass` is 0 or 1. */
const struct gp_metric_set *gp_detail_set_for(const char *chip, unsigned pass);

/* What stands for a set's metric in a CUPTI before 12.9, which offers fewer. NULL if nothing does.
 */
const char *gp_metric_in_old_cupti(const char *chip, const char *name);

bool gp_metric_set_checked(const struct gp_metric_set *set, const char *chip);

#endif
