/* The story of a change, from the comparison of two runs and the findings of each. */
#ifndef GP_ROOT_CAUSE_H
#define GP_ROOT_CAUSE_H

#include "analysis/comparison/comparison.h"

/* It owns its text, and borrows the findings. */
struct gp_root_cause {
    char *symptom;  /* of the run before */
    char *evidence; /* for the finding that went away, else for the one on top; or NULL */
    char *change;   /* as measured */
    char *source;   /* the part of the time that most of a change lies in, or NULL */
    char *now;      /* what is on top afterwards */
    gp_findings gone, appeared;
};

struct gp_root_cause gp_root_cause_of(const struct gp_comparison *comparison);
void gp_root_cause_free(struct gp_root_cause *cause);

#endif
