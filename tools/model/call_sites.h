/* Reduces a call stack to the one line that is the user's own. All of a job's processes share the
 * sites, since finding a line is slow and ranks have the same ones. Any thread. */
#ifndef GP_CALL_SITES_H
#define GP_CALL_SITES_H

#include "model/ids.h"
#include "prescan/job.h"

#include <stdatomic.h>

/* A line of the user's code, or as near to one as the trace allows. */
struct gp_call_site {
    gp_site_id id;
    char *text; /* "train.py:88 (step)", or "app+0x1a2b" */
    char *file, *function;
    char *key; /* the same for no two sites, and fit to sort by */
    int line;
    uint64_t native, python; /* one stack that leads here, as sites of the catalog */
    bool of_library;         /* no frame is the user's, as in a backward pass */
    atomic_bool caching_allocator;
    UT_hash_handle hh;
};

struct gp_call_sites;

/* What one thread has looked up, so that it need not lock again. NULL is empty. */
struct gp_known_stack;

struct gp_call_sites *gp_call_sites_new(const struct gp_job *job);
void gp_call_sites_free(struct gp_call_sites *sites);

/* NULL for an empty stack. Past the limits, new stacks share one site. */
const struct gp_call_site *gp_call_site_of(struct gp_call_sites *sites,
                                           struct gp_known_stack **known,
                                           const struct gp_stack *stack);

/* The same, but inside a PyTorch module it is the innermost line that is not PyTorch's own, even if
 * the model comes from an installed package. */
const struct gp_call_site *gp_model_site_of(struct gp_call_sites *sites,
                                            struct gp_known_stack **known,
                                            const struct gp_stack *stack);
void gp_known_stacks_free(struct gp_known_stack **known);

/* Whether a Python file is PyTorch's own. An environment or a project may be named torch too. */
bool gp_is_file_of_pytorch(const char *file);

#endif
