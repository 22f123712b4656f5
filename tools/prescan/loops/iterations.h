/* Gives the kernels of a block to the iterations of a loop. */
#ifndef GP_ITERATIONS_H
#define GP_ITERATIONS_H

#include "prescan/loops/loop.h"

/* Of the kernels that no loop has, those round the loop's marker that look like an iteration. */
void gp_iterations_claim(const struct gp_loop *loop, struct gp_slice block);

/* Then: extra work between iterations, as for logging, becomes a part of one of them. So do
 * parts of iterations, at a pause or at an edge of the trace. */
void gp_iterations_take_extra_work(const struct gp_loop *loop, struct gp_slice block,
                                   bool begins_mid_run, bool ends_the_trace);

#endif
