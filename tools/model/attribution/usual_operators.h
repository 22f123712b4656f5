/* The operator of work that repeats no inspected step, such as a short evaluation or a checkpoint.
 * A kernel gets the one that all its inspected launches on the same thread had. So does a copy
 * between the host and a GPU. Failing that, a kernel gets the one that its line of Python always
 * called. */
#ifndef GP_MODEL_USUAL_OPERATORS_H
#define GP_MODEL_USUAL_OPERATORS_H

#include "model/attribution/operators.h"

/* Zeroed is ready. */
struct gp_usual_operators {
    struct gp_usual_operator *table;
    uint32_t latest_call;
};

/* For each inspected operation. */
void gp_usual_operators_learn(const struct gp_tracker *tracker, struct gp_usual_operators *usual,
                              enum gp_kind kind, const struct gp_operation *record, uint64_t tid,
                              const struct gp_launch_label *label);

/* Adds the operator, if there is one, to a source that has a node and no operator. */
struct gp_source gp_with_usual_operator(struct gp_tracker *tracker,
                                        const struct gp_usual_operators *usual, enum gp_kind kind,
                                        const struct gp_operation *record, uint64_t tid,
                                        struct gp_source source);

void gp_usual_operators_free(struct gp_usual_operators *usual);

#endif
