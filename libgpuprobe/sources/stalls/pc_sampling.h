/* One context's PC sampler: the steps that CUPTI asks for, with no policy. Counter thread only. */
#ifndef GP_PC_SAMPLING_H
#define GP_PC_SAMPLING_H

#include "sources/cupti/api.h"

struct gp_pc {
    CUcontext context;
    const char *step; /* the last call made, to name one that failed */
};

/* Takes the hardware, samples until `wait` returns, and gives the hardware back. The samples go to
 * gp_pc_records_add(). No PM sampler may be enabled meanwhile, or CUPTI stops tracing for good.
 * The gate must be shut. It is opened only for `wait`. */
CUptiResult gp_pc_burst(struct gp_pc *pc, void (*wait)(void *context), void *context);

#endif
