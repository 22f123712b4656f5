/* Tells the pass over a request's prompt from the tokens that follow it. */
#ifndef GP_PREFILL_H
#define GP_PREFILL_H

#include "prescan/loops/loop.h"

/* Once the loop of tokens has claimed its iterations in a block, gives the prefills to its
 * `prefill`. */
void gp_prefills_claim(struct gp_loop *tokens, const struct gp_kernel_sequence *sequence,
                       struct gp_slice block);

#endif
