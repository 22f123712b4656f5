/* Finds the line that stands for a loop's step, from the stacks of its launches. */
#ifndef GP_STEP_SITE_H
#define GP_STEP_SITE_H

#include "prescan/loops/kernel_sequence.h"

/* Its frames end at that line or inside a library that the line calls. Zeros if there is none. */
struct gp_stack gp_step_site(const struct gp_kernel_sequence *sequence, struct gp_slice block,
                             uint8_t loop);

#endif
