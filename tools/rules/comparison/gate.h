/* Whether a change may go in: the run after must not be slower than a limit allows. */
#ifndef GP_GATE_H
#define GP_GATE_H

#include "analysis/comparison/comparison.h"

struct gp_gate {
    enum { GP_GATE_PASSED, GP_GATE_FAILED, GP_GATE_CANNOT_JUDGE } outcome;
    char *reason; /* for the caller to free; NULL if it passed */
};

struct gp_gate gp_gate_of(const struct gp_comparison *comparison, double limit);

#endif
