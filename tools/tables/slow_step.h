/* The step that a snapshot was kept for, and what differed in it from a normal step. */
#ifndef GP_TABLES_SLOW_STEP_H
#define GP_TABLES_SLOW_STEP_H

#include "tables/types/terms.h"

/* clang-format off */
#define GP_KEPT_STEP(C, V, I)                                                                  \
    C(PROCESS, process) /* that has its cause, or else that it was found in */                 \
    C(MOMENT, start_ns)                                                                        \
    C(COUNT, duration_ns)                                                                      \
    C(COUNT, median_ns)                                                                        \
    C(COUNT, normal_steps) /* that it is compared with */                                      \
    C(TEXT, cause)         /* the part of the time that grew most, or "range" with no GPU */   \
    C(BUILT_TEXT, summary)
GP_ROW(gp_kept_step, GP_KEPT_STEP)
GP_TABLE(gp_kept_step, "slow_step", .single = true)

/* A kernel, a kind of copy, or a cause of idle time in one range. Most excess first. */
#define GP_STEP_DIFFERENCE(C, V, I)                                                            \
    C(PROCESS, process)                                                                        \
    C(TEXT, cause)                                                                             \
    C(TEXT, name) /* the kernel, the copy, or the call that the host was in */                 \
    C(TEXT, what) /* those two, in words */                                                    \
    C(PATH, range)                                                                             \
    C(NAME, operator)                                                                          \
    C(SITE, site)                                                                              \
    C(COUNT, slow_ns)                                                                          \
    C(COUNT, normal_ns) /* in the mean normal step */                                          \
    C(COUNT, excess_ns)                                                                        \
    C(COUNT, slow_count)                                                                       \
    C(REAL, normal_count)                                                                      \
    I(enum gp_part, part)
GP_ROW(gp_step_difference, GP_STEP_DIFFERENCE)
GP_TABLE(gp_step_difference, "slow_step_differences")
/* clang-format on */

#endif
