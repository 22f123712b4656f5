/* The tree that every cost hangs on: the NVTX ranges that were open, then the user's line, then the
 * Python stack that led through that line. The source of GPU work is a branch of its own: modules,
 * the line, the stack, then the operator. All of a job's processes share it. Any thread. */
#ifndef GP_CONTEXT_TREE_H
#define GP_CONTEXT_TREE_H

#include "model/call_sites.h"

enum gp_node_kind {
    GP_ROOT_NODE,
    GP_RANGE_NODE,
    GP_LINE_NODE,
    GP_STACK_NODE,
    GP_MODULE_NODE,
    GP_OPERATOR_NODE,
    GP_NODE_KINDS
};

enum gp_pass { GP_OTHER_PASS, GP_FORWARD_PASS, GP_BACKWARD_PASS, GP_OPTIMIZER_PASS, GP_PASSES };

/* Texts of the catalog, as in an `operator` record. Each is 0 if it is not known. */
struct gp_operator_use {
    uint32_t name, shapes, types;
    uint16_t pass;       /* an enum gp_pass */
    uint16_t recomputed; /* 1 for forward work that a backward pass does again */
};

/* A node never changes. It holds all that its ancestors say, so no reader has to climb. */
struct gp_node {
    enum gp_node_kind kind;
    gp_node_id id;
    const struct gp_node *parent;
    const struct gp_node *range; /* the innermost range, which may be itself; or NULL */
    const struct gp_node *line;  /* itself, or for a stack its parent */
    const struct gp_call_site *site;
    uint64_t python; /* the innermost frame, as a site of the catalog */

    /* Of a range. `name_id` is the same for all with this name and domain. */
    uint64_t name, domain;
    gp_node_id name_id;
    unsigned depth;
    bool recursive; /* inside another of its name */

    const struct gp_node *module; /* the innermost, which may be itself; or NULL */
    bool in_module; /* it has a module, or its Python stack passes through the call of one */
    uint32_t module_class, module_path;
    struct gp_operator_use use; /* of an operator; otherwise zeros */
};

struct gp_context_tree;

/* One thread's way into the tree, which remembers what it has found. Set `tree`, and zero the rest.
 */
struct gp_tree_cursor {
    struct gp_context_tree *tree;
    struct gp_known_node *known;
};

struct gp_context_tree *gp_context_tree_new(const struct gp_job *job);
void gp_context_tree_free(struct gp_context_tree *tree);
const struct gp_node *gp_context_root(const struct gp_context_tree *tree);

/* `outer` is a range or the root. Past the limits, its new ranges share one node. */
const struct gp_node *gp_context_range(struct gp_tree_cursor *cursor, const struct gp_node *outer,
                                       uint64_t name, uint64_t domain);

/* As much of the site and the stack under `outer` as is known and fits. */
const struct gp_node *gp_context_call(struct gp_tree_cursor *cursor, const struct gp_node *outer,
                                      const struct gp_call_site *site, uint64_t python);

/* `outer` is a module or the root. Both return `outer` if the node does not fit. */
const struct gp_node *gp_context_module(struct gp_tree_cursor *cursor, const struct gp_node *outer,
                                        uint64_t class, uint64_t path);
const struct gp_node *gp_context_operator(struct gp_tree_cursor *cursor,
                                          const struct gp_node *outer, struct gp_operator_use use);

void gp_tree_cursor_free(struct gp_tree_cursor *cursor);

/* The range that a range lies in, or NULL. */
static inline const struct gp_node *gp_outer_range(const struct gp_node *range)
{
    return range->parent->range;
}

/* The module that called a module, or NULL. */
static inline const struct gp_node *gp_outer_module(const struct gp_node *module)
{
    return module->parent->module;
}

/* As the model names it, or else its caller's path and its class. For the caller to free. */
char *gp_module_path(const struct gp_job *job, const struct gp_node *module);

/* "domain:name", and "outer/inner" or NULL for no range. For the caller to free. */
char *gp_range_name(const struct gp_job *job, const struct gp_node *range);
char *gp_range_path(const struct gp_job *job, const struct gp_node *range);

#endif
