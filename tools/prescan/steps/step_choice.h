/* Chooses, of the periods in some kernels, the one that the program's author would call its step.
 */
#ifndef GP_STEP_CHOICE_H
#define GP_STEP_CHOICE_H

#include "prescan/loops/periods.h"

/* Returns false if there is none. Otherwise the caller frees the period's runs. */
bool gp_step_choose(const struct gp_kernel_sequence *sequence, struct gp_slice slice,
                    struct gp_period *step);

#endif
