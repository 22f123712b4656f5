/* The rules that make findings, and what they have in common. */
#ifndef GP_FINDING_H
#define GP_FINDING_H

#include "rules/gain.h"

/* Each is a function gp_rule_<name>(), in findings/<subject>/<name>.c. */
#define GP_RULES(X)           \
    X(stuck_collective)       \
    X(incident)               \
    X(memory_capacity)        \
    X(memory_leak)            \
    X(launch_bound)           \
    X(needless_sync)          \
    X(pageable_copies)        \
    X(serial_copies)          \
    X(tiny_copies)            \
    X(page_migration)         \
    X(small_kernels)          \
    X(allocation_in_loop)     \
    X(compile_in_loop)        \
    X(host_bound)             \
    X(input_bound)            \
    X(host_blocked)           \
    X(slow_precision)         \
    X(unfused_kernels)        \
    X(unfused_optimizer)      \
    X(needless_recomputation) \
    X(dense_gradients)        \
    X(awkward_shapes)         \
    X(wasted_memory_traffic)  \
    X(idle_threads)           \
    X(dominant_kernel)        \
    X(throttled)              \
    X(straggler)              \
    X(pipeline_bubble)        \
    X(exposed_communication)  \
    X(load_imbalance)

#define GP_X(name) \
    void gp_rule_##name(const struct gp_analysis *analysis, gp_finding_list *findings);
GP_RULES(GP_X)
GP_X(checkpoint_stall) /* the one rule of the checkpoint phase, and of no other */
#undef GP_X

/* Adds a finding if taking `ns`, summed over the devices, out of `part` and then out of idle time
 * is worthwhile. Returns it for the rule to complete, or NULL. */
struct gp_finding *gp_rule_propose(const struct gp_analysis *analysis, gp_finding_list *findings,
                                   const char *id, const char *title, enum gp_part part,
                                   uint64_t ns);

/* Says what the fix does to the step, so that the simulator can predict its gain. Call it once for
 * each change. A finding with none is taken to gain a usual share of its bound, out of its part. */
static inline void gp_rule_expect(struct gp_finding *finding, struct gp_step_change change)
{
    *GP_ADD(finding->changes) = change;
}

/* What a fix changes. A backward pass runs on a library's thread, and follows its forward pass. */
enum gp_scope {
    GP_OF_A_LINE,
    GP_OF_A_PAIR,   /* a line that allocates, and the one that frees */
    GP_OF_THE_STEP, /* all that a line launches, and its backward pass too */
};

/* Points the finding at the largest instance of a cost. If one line of the user's leads, the
 * finding gets that line and that line's part of the gain. The other lines are added to the
 * evidence, so call this once that is written. */
void gp_rule_locate_in(const struct gp_analysis *analysis, struct gp_finding *finding,
                       const struct gp_cost_total *total, enum gp_scope scope);

static inline void gp_rule_locate(const struct gp_analysis *analysis, struct gp_finding *finding,
                                  gp_cost cost, enum gp_scope scope)
{
    gp_rule_locate_in(analysis, finding, &analysis->costs[cost], scope);
}

/* The site, or NULL if it is only an offset in a library. */
const struct gp_call_site *gp_rule_users_line(const struct gp_call_site *site);

/* A count as "40 per step", or as "1,200 per second" where no step is known. */
struct gp_words gp_rule_rate(const struct gp_analysis *analysis, uint64_t count);

/* The class of the ceiling that a kernel would reach first, or NULL without counters. */
const char *gp_rule_ceiling(const struct gp_kernel_row *row);

/* Whether most operators' shapes change from step to step. */
bool gp_rule_shapes_vary(const struct gp_analysis *analysis);

/* How to make launches cheaper, given whether the job has CUDA graphs already. */
const char *gp_rule_graph_advice(const struct gp_analysis *analysis);

/* If they do, one kernel's time is not the job's. */
bool gp_rule_kernels_overlap(const struct gp_analysis *analysis);

/* The growth that `memory-leak` reports, or NULL. */
const struct gp_memory_growth *gp_rule_leak(const struct gp_analysis *analysis);

bool gp_rule_is_python(const struct gp_analysis *analysis);

#endif
