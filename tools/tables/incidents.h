/* What a process was doing when its GPU hung or faulted. */
#ifndef GP_TABLES_INCIDENTS_H
#define GP_TABLES_INCIDENTS_H

#include "tables/types/terms.h"

enum gp_incident_kind { GP_NO_INCIDENT, GP_LONG_KERNEL, GP_HANG, GP_FAULT };
static const char *const gp_incident_kind_names[] = {NULL, "long-kernel", "hang", "fault"};

/* clang-format off */
/* Launches of one kernel on one stream that CUPTI gave up without their times. */
#define GP_UNFINISHED(C, V, I)                                                                 \
    C(TEXT, name)                                                                              \
    C(COUNT, count)                                                                            \
    V(COUNT, device, key.device)                                                               \
    V(COUNT, stream, key.id)                                                                   \
    C(FLAG, leads) /* nothing unfinished was ahead of it on its stream */                      \
    C(MOMENT, launched_ns, GP_IF(launched_ns))                                                 \
    C(MOMENT, earliest_start_ns, GP_IF(earliest_start_ns))                                     \
    C(MOMENT, given_up_ns)                             /* it was not done then */              \
    C(MOMENT, finished_by_ns, GP_IF(finished_by_ns))   /* it is known to have been done then */ \
    C(PATH, region)                                                                            \
    C(STACK, site)                                                                             \
    C(FLAG, site_is_of_another_launch)                                                         \
    I(struct gp_stream, key)                                                                   \
    I(uint64_t, shape)                                                                         \
    I(uint64_t, correlation) /* of the first of them, as are the next two */                   \
    I(uint64_t, node)                                                                          \
    I(uint32_t, tid)                                                                           \
    I(uint64_t, newest_correlation)
GP_ROW(gp_unfinished, GP_UNFINISHED)

#define GP_WAIT(C, V, I)                                                                       \
    C(COUNT, thread)                                                                           \
    C(NAME, call)                                                                              \
    C(MOMENT, since_ns, GP_IF(since_ns))                                                       \
    C(NAME, state)                                                                             \
    C(STACK, site)                                                                             \
    I(bool, returned)
GP_ROW(gp_wait, GP_WAIT)

#define GP_LAST_FINISHED(C, V, I)                                                              \
    C(TEXT, name) C(COUNT, stream) C(MOMENT, end_ns) I(const struct gp_kernel_type *, type)
GP_ROW(gp_last_finished, GP_LAST_FINISHED)

#define GP_INCIDENT_ROW(C, V, I)                                                               \
    C(ENUM(gp_incident_kind), kind)                                                            \
    C(PROCESS, process)                                                                        \
    C(MOMENT, time_ns)                                                                         \
    C(NONZERO, error)                                                                          \
    C(TEXT, error_text)                                                                        \
    C(NAME, call) /* that returned the error */                                                \
    C(STACK, site)                                                                             \
    C(OBJECT(gp_last_finished), last_finished, GP_IF(last_finished.type))                      \
    C(ROWS(gp_unfinished), unfinished) /* the likeliest culprit first */                       \
    C(ROWS(gp_wait), threads)                                                                  \
    I(bool, paused)       /* at some time since the last synchronisation */
GP_ROW(gp_incident_row, GP_INCIDENT_ROW)
GP_TABLE(gp_incident_row, "incidents")
/* clang-format on */

#endif
