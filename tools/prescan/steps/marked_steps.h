/* Steps that the user has marked with a range. */
#ifndef GP_MARKED_STEPS_H
#define GP_MARKED_STEPS_H

#include "prescan/loops/loop.h"

/* How a range covers the kernels of a block that no loop has claimed. */
struct gp_range_cover {
    const struct gp_marked_range *range;
    size_t instances, kernels;
    size_t kernels_around; /* from its first instance to its last */
    struct gp_slice typical;
};

typedef GP_LIST(struct gp_range_cover) gp_range_covers_list;

/* For the caller to free. */
gp_range_covers_list gp_range_covers_of(const struct gp_range_marks *marks, struct gp_slice block);

/* These give NULL if there is none. `unclaimed` counts kernels. */

/* One that is named like a step, and holds most of the work. It may have one instance only. */
const struct gp_range_cover *gp_range_named_a_step(const gp_range_covers_list *covers,
                                                   size_t unclaimed);

/* One of any name whose instances are the period's iterations. `period` may be NULL. */
const struct gp_range_cover *gp_range_round_a_step(const gp_range_covers_list *covers,
                                                   size_t unclaimed,
                                                   const struct gp_period *period);

void gp_marked_steps_claim(const struct gp_loop *loop, const struct gp_range_marks *marks,
                           struct gp_slice block);

#endif
