/* What is missing from a trace, or doubtful in it. */
#ifndef GP_TABLES_TRUST_H
#define GP_TABLES_TRUST_H

#include "tables/types/terms.h"

static const char *const gp_loss_cause_names[] = {"queue_full", "buffers_full", "cupti_dropped",
                                                  "cupti_failed"};

/* clang-format off */
#define GP_CAVEAT_ROW(C, V, I) C(TEXT, text)
GP_ROW(gp_caveat_row, GP_CAVEAT_ROW)
GP_TABLE(gp_caveat_row, "caveats", .flat_only = true)

#define GP_DROPPED(C, V, I)                                                                    \
    C(COUNT, by_cupti) C(COUNT, in_queue) C(COUNT, in_tables) C(COUNT, on_disk)
GP_ROW(gp_dropped, GP_DROPPED)

#define GP_LOSS_ROW(C, V, I)                                                                   \
    C(PROCESS, process) C(MOMENT, start_ns) C(MOMENT, end_ns) C(NONZERO, tid)                  \
    C(NONZERO, count) C(ENUM(gp_loss_cause), cause)
GP_ROW(gp_loss_row, GP_LOSS_ROW)

#define GP_LIMIT_ROW(C, V, I) C(TEXT, name) C(COUNT, limit) C(NONZERO, count) I(enum gp_limit, which)
GP_ROW(gp_limit_row, GP_LIMIT_ROW)

/* Shares of the phase's GPU time. Those from `by_own_launch` on add up to `attributed_share`. */
#define GP_ATTRIBUTION(C, V, I)                                                                \
    C(REAL, with_operator) C(REAL, with_shapes) C(REAL, with_module) C(REAL, with_line)        \
    V(REAL, by_own_launch, by[GP_BY_OWN_LAUNCH])                                               \
    V(REAL, by_repetition, by[GP_BY_REPETITION])                                               \
    V(REAL, by_capture, by[GP_BY_CAPTURE])                                                     \
    V(REAL, by_other_launch, by[GP_BY_OTHER_LAUNCH])                                           \
    V(REAL, by_kernel_name, by[GP_BY_KERNEL_NAME])                                             \
    I(double[GP_EVIDENCES], by)                                                                \
    I(bool, of_operators) /* and not of lines, as for a program that has no operators */
GP_ROW(gp_attribution, GP_ATTRIBUTION)

#define GP_TRUST_ROW(C, V, I)                                                                  \
    C(FLAG, clean_end)                                                                         \
    C(FLAG, snapshot)                                                                          \
    C(REAL, captured_share)                                                                    \
    C(COUNT, missing_rank_count)                                                               \
    C(TEXT, missing_ranks)                                                                     \
    C(COUNT, dropped)                                                                          \
    C(COUNT, untimed)                                                                          \
    C(COUNT, overwritten_ns)                                                                   \
    C(COUNT, damaged_frames)                                                                   \
    C(COUNT, clock_steps)                                                                      \
    C(COUNT, unmatched_pops)                                                                   \
    C(COUNT, unended_ranges)                                                                   \
    C(COUNT, without_launch)                                                                   \
    C(COUNT, without_kernel)                                                                   \
    C(COUNT, without_end)                                                                      \
    C(COUNT, past_limits)                                                                      \
    C(COUNT, paused_ns) /* summed over the processes */                                        \
    C(COUNT, events)                                                                           \
    C(COUNT, bytes)                                                                            \
    C(OBJECT(gp_dropped), dropped_where)                                                       \
    C(REAL, measured_share)                                                                    \
    C(REAL, pooled_share)                                                                      \
    C(LIST(gp_caveat_rows, gp_list_caveats, TEXT), caveats)                                    \
    C(REAL, overhead_share)                                                                    \
    C(COUNT, estimated)                                                                        \
    C(COUNT, unseen_ns)                                                                        \
    C(COUNT, without_nodes)                                                                    \
    C(ROWS(gp_loss_row), losses)                                                               \
    C(ROWS(gp_limit_row), limits) /* of the reader, that were met */                           \
    C(TEXT, overhead_note) /* `overhead_share` as a sentence */                                \
    C(REAL, attributed_share) /* of the phase's GPU time */                                    \
    C(OBJECT(gp_attribution), attribution)                                                     \
    C(TEXT, attribution_note) /* those two as a sentence */                                    \
    I(uint64_t, node_ns) /* the idle time that tracing graph nodes probably caused */          \
    I(struct gp_recording_costs, recording)                                                    \
    I(uint64_t, kernels)                                                                       \
    I(uint64_t, unfinished_launches)                                                           \
    I(uint64_t, longest_unfinished_ns)                                                         \
    I(uint64_t, unfinished_ns)                                                                 \
    I(bool, nothing_lost)                                                                      \
    I(bool, found_range) /* the one that the options name */                                   \
    I(uint64_t, launches)
/* clang-format on */

static inline void gp_list_caveats(const struct gp_job *job, const void *member,
                                   const struct gp_item_sink *sink)
{
    (void)job;
    GP_EACH (caveat, *(const gp_caveat_rows *)member)
        sink->put(sink->context, NULL, gp_string((*caveat)->text));
}

GP_ROW(gp_trust_row, GP_TRUST_ROW)
GP_TABLE(gp_trust_row, "trust", .single = true)

#endif
