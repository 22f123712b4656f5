/* Collectives by communicator, operation and size; what each rank does between them; and those
 * that never finished. */
#ifndef GP_TABLES_COLLECTIVES_H
#define GP_TABLES_COLLECTIVES_H

#include "prescan/communication/collectives.h"
#include "tables/types/terms.h"

enum gp_late_cause {
    GP_LATE_UNEXPLAINED,
    GP_LATE_INPUT,
    GP_LATE_BLOCKED,
    GP_LATE_HOST,
    GP_LATE_COMPILING,
    GP_LATE_COPIES,
    GP_LATE_PHASE,
    GP_LATE_LARGER_BATCH,
    GP_LATE_MORE_KERNELS,
    GP_LATE_THROTTLED,
    GP_LATE_SLOWER_GPU,
};
static const char *const gp_late_cause_names[] = {
    NULL,    "input",        "blocked",      "host",      "compiling", "copies",
    "phase", "larger-batch", "more-kernels", "throttled", "slower-gpu"};

enum gp_stuck_reason { GP_STUCK_MISMATCH, GP_STUCK_ABSENT, GP_STUCK_ORDER, GP_STUCK_UNEXPLAINED };
static const char *const gp_stuck_reason_names[] = {"mismatch", "absent", "order", "unexplained"};

enum gp_rank_fate { GP_RANK_ELSEWHERE, GP_RANK_WAITS, GP_RANK_EXITED, GP_RANK_KILLED };
static const char *const gp_rank_fate_names[] = {"elsewhere", "waiting", "exited", "killed"};

typedef GP_LIST(const struct gp_process *) gp_process_list;

static inline void gp_list_ranks(const struct gp_job *job, const void *member,
                                 const struct gp_item_sink *sink)
{
    (void)job;
    GP_EACH (process, *(const gp_process_list *)member)
        sink->put(sink->context, NULL, gp_maybe((*process)->rank >= 0, (uint64_t)(*process)->rank));
}

/* Whether one of so many members is waited for clearly more than its share. */
static inline bool gp_stands_out(uint64_t caused_ns, uint64_t waiting_ns, uint64_t members)
{
    return gp_ratio(caused_ns, waiting_ns) >= fmin(0.7, fmax(0.2, gp_ratio(2, members)));
}

/* clang-format off */
#define GP_GROUP_COLUMNS(C, V, I)                                                              \
    C(TEXT, communicator) C(TEXT, ranks) C(NONZERO, size) C(ENUM(gp_collective_kind), operation)

/* In one phase. Times and `total_bytes` are summed over the members. */
#define GP_COLLECTIVE_ROW(C, V, I)                                                             \
    GP_GROUP_COLUMNS(C, V, I)                                                                  \
    C(COUNT, bytes, GP_IF(has_bytes)) /* of one call on one member, as nccl-tests counts */    \
    C(FLAG, sizes_vary)               /* and then that is the mean */                          \
    C(COUNT, count)                   /* on one member */                                      \
    C(COUNT, total_bytes, GP_IF(has_bytes))                                                    \
    C(COUNT, kernel_ns)                                                                        \
    C(COUNT, matched_ns)                                                                       \
    C(COUNT, moving_ns, GP_IF(matched_ns))                                                     \
    C(COUNT, waiting_ns, GP_IF(matched_ns))                                                    \
    C(REAL, algorithm_bandwidth) /* in bytes a second; too low if not all was matched */       \
    C(REAL, bus_bandwidth)                                                                     \
    C(REAL, hidden)                                                                            \
    C(RANK, straggler, GP_IF(straggler))                                                       \
    I(bool, has_bytes)                                                                         \
    I(uint64_t, members)                                                                       \
    I(uint64_t, exposed_moving_ns)                                                             \
    I(const struct gp_kernel_type *, kernel) /* of its longest call */
GP_ROW(gp_collective_row, GP_COLLECTIVE_ROW)
GP_TABLE(gp_collective_row, "collectives")

/* A rank that did not enter a collective as the others did. */
#define GP_ABSENT_RANK(C, V, I)                                                                \
    C(PROCESS, process)                                                                        \
    C(ENUM(gp_rank_fate), state)                                                               \
    C(MOMENT, last_seen_ns)                                                                    \
    C(TEXT, communicator) /* these four are of what it called instead, or last */              \
    C(ENUM(gp_collective_kind), operation)                                                     \
    C(COUNT, bytes, GP_IF(operation))                                                          \
    C(NONZERO, sequence)                                                                       \
    C(FLAG, skipped) /* what it called is what comes next on the others */                     \
    V(NAME, call, where.call)                                                                  \
    V(NAME, thread_state, where.state)                                                         \
    V(PATH, region, where.range)                                                               \
    V(STACK, site, where.site)                                                                 \
    I(struct gp_whereabouts, where)                                                            \
    I(uint32_t, root)
GP_ROW(gp_absent_rank, GP_ABSENT_RANK)

/* The likeliest cause of the others comes first. `bytes` is as NCCL was given it. */
#define GP_STUCK_ROW(C, V, I)                                                                  \
    C(ENUM(gp_stuck_reason), reason)                                                           \
    C(FLAG, hangs) /* a mismatch may not */                                                    \
    GP_GROUP_COLUMNS(C, V, I)                                                                  \
    C(COUNT, bytes)                                                                            \
    C(COUNT, sequence)                                                                         \
    C(COUNT, first_sequence) /* it may be any from this to the next; equal if it is certain */ \
    C(COUNT, last_sequence)                                                                    \
    C(MOMENT, entered_ns)                                                                      \
    C(COUNT, waited_ns)                                                                        \
    C(LIST(gp_process_list, gp_list_ranks, WHOLE), entered)                                    \
    C(ROWS(gp_absent_rank), absent)                                                            \
    C(STACK, site) /* where the first that entered was */                                      \
    I(uint32_t, root)
GP_ROW(gp_stuck_row, GP_STUCK_ROW)
GP_TABLE(gp_stuck_row, "stuck_collectives")
/* clang-format on */

/* An operator's kernels, or those of one name that have no operator. */
struct gp_work_item {
    uint64_t name, ns, count;
    double threads;
    uint64_t longest_ns, shapes; /* the operator's inputs at its longest kernel */
    bool is_operator;
};

struct gp_host_item {
    const struct gp_call_site *site;
    uint64_t ns;
};

/* What a GPU that communicates computes in one phase, and where its host is while it is idle. */
struct gp_rank_work {
    const struct gp_gpu *gpu;
    GP_LIST(struct gp_work_item) items;
    GP_LIST(struct gp_host_item) host;
    uint64_t input_ns; /* of that time, in the code that loads data */
};
GP_INTERNAL_TABLE(gp_rank_work)

/* Why the straggler is late, beside a typical other GPU. */
struct gp_lateness {
    const struct gp_gpu *peer;
    uint64_t own_ns, peers_ns; /* for the cause */
    unsigned cost;             /* of tables/costs.h, if the cause is one */
    enum gp_phase phase;
    const struct gp_call_site *site;
    uint64_t subject; /* what the cost was mostly named with, such as a system call */
    struct gp_work_item own_work, peers_work; /* the one in which they differ most */
};

#endif
