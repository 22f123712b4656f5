/* A source's node taken apart, so that some of it can be changed or left out. */
#ifndef GP_MODEL_LABELS_H
#define GP_MODEL_LABELS_H

#include "model/state.h"

struct gp_label_parts {
    const struct gp_node *module;
    const struct gp_call_site *site;
    uint64_t python;
    struct gp_operator_use use;
};

/* NULL has no parts. */
static inline struct gp_label_parts gp_label_parts_of(const struct gp_node *node)
{
    return node ? (struct gp_label_parts){node->module, node->site, node->python, node->use}
                : (struct gp_label_parts){0};
}

const struct gp_node *gp_label_node(struct gp_tracker *tracker, struct gp_label_parts parts);

/* What is true of both: one module of two layers gets a path such as "layers.*.mlp". NULL stands
 * for no label, and gives the other. */
const struct gp_node *gp_label_in_common(struct gp_tracker *tracker, const struct gp_node *a,
                                         const struct gp_node *b);

/* What is true of work that ran between two launches. Between two layers, it is in neither. */
const struct gp_node *gp_label_between(struct gp_tracker *tracker, const struct gp_node *before,
                                       const struct gp_node *after);

/* With a * for each number in its modules' paths. */
const struct gp_node *gp_label_in_any_layer(struct gp_tracker *tracker, const struct gp_node *node);

/* A backward pass calls a part of a model by itself, to recompute it. This gives `place` the
 * modules that were round that part at `forward`, if their paths show which those are. */
const struct gp_node *gp_label_within(struct gp_tracker *tracker, const struct gp_node *place,
                                      const struct gp_node *forward);

/* `frame` is the innermost of a stack's `modules`. NULL for none. */
const struct gp_node *gp_label_module(struct gp_tracker *tracker, uint64_t frame);

#endif
