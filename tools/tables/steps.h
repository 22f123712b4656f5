/* One phase's steps, and its figures as a whole. */
#ifndef GP_TABLES_STEPS_H
#define GP_TABLES_STEPS_H

#include "tables/kernels/kernels.h"

static const char *const gp_step_source_names[] = {NULL, "range", "kernel"};

struct gp_process_steps {
    const struct gp_process *process;
    struct gp_mean ns;
    struct gp_split total;
};

/* clang-format off */
#define GP_SLOW_STEP(C, V, I)                                                                  \
    C(PROCESS, process)                                                                        \
    C(COUNT, number)                                                                           \
    C(MOMENT, start_ns)                                                                        \
    C(COUNT, duration_ns)                                                                      \
    C(OBJECT(gp_split), excess_ns) /* more of each part than its process's mean step has */
GP_ROW(gp_slow_step, GP_SLOW_STEP)

#define GP_STEPS_ROW(C, V, I)                                                                  \
    C(ENUM(gp_step_source), source)                                                            \
    C(NAME, name)                                                                              \
    C(STATISTICS, times)                                                                       \
    C(ROWS(gp_slow_step), slowest)                                                             \
    C(SITE, site)                                                                              \
    C(NONZERO, batches) /* backward passes in a step */                                        \
    I(const struct gp_step_marker *, marker)                                                   \
    I(struct gp_series, trend)                                                                 \
    I(GP_LIST(struct gp_process_steps), by_process)
GP_ROW(gp_steps_row, GP_STEPS_ROW)
GP_TABLE(gp_steps_row, "steps", .single = true)

#define GP_STEADY_ROW(C, V, I)                                                                 \
    C(COUNT, span_ns) /* what was observed, as the mean over the devices */                    \
    C(REAL, busy)                                                                              \
    C(REAL, dram_use)                                                                          \
    C(REAL, tensor_use)                                                                        \
    C(REAL, flops_per_second) /* of a GPU, in products, convolutions and attention */          \
    C(REAL, mfu)              /* those, each against the peak for its type */                  \
    C(FLAG, mfu_estimated)    /* those two, from the rates of similar calls */                 \
    I(struct gp_split, split) /* summed over the devices, as are the rest */                   \
    I(uint64_t, operations)                                                                    \
    I(uint64_t, kernel_ns)                                                                     \
    I(uint64_t, measured_ns)                                                                   \
    I(uint64_t[GP_FAMILY_COUNT], family_ns)                                                    \
    I(uint64_t[GP_BOUND_COUNT], bound_ns)
GP_ROW(gp_steady_row, GP_STEADY_ROW)
GP_TABLE(gp_steady_row, "steady", .single = true)
/* clang-format on */

#endif
