/* A kernel's bound and its busiest unit in a sentence. The tables keep their short names. */
#ifndef GP_TABLES_KERNEL_WORDS_H
#define GP_TABLES_KERNEL_WORDS_H

#include "tables/kernels/kernels.h"

static const char *const gp_bound_words[GP_BOUND_COUNT] = {
    "bound unknown", "compute-bound", "memory-bandwidth-bound",
    "balanced",      "latency-bound", "communication"};

/* "issue" or "tensor" alone would be misread. */
static inline const char *gp_sm_unit_words(const char *unit)
{
    return !unit                     ? "SM"
           : !strcmp(unit, "issue")  ? "instruction issue"
           : !strcmp(unit, "tensor") ? "tensor cores"
                                     : unit;
}

#endif
