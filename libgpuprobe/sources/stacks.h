/* Records where CUDA calls are made from: native return addresses and Python lines. */
#ifndef GP_STACKS_H
#define GP_STACKS_H

#include "sources/calls.h"

/* Once, inside cuInit. */
void gp_stacks_start(void);

/* On the host's thread as it enters a call. Decides whether this one gets a stack. */
void gp_stacks_take(const struct gp_call_kind *kind, const CUpti_CallbackData *call);

#endif
