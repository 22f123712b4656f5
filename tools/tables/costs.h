/* Costs: time that a fix could win back, by where in the context tree it arose. Costs overlap the
 * parts of the split and one another. */
#ifndef GP_TABLES_COSTS_H
#define GP_TABLES_COSTS_H

#include "base/containers/indexed.h"
#include "tables/types/terms.h"

/* Up to this size the driver sends a copy along with its commands, and its cost is all overhead. */
enum { GP_TINY_COPY = 64 << 10 };

/* An idle part (enum gp_part), or one of these. */
typedef unsigned gp_cost;
enum {
    GP_COST_STARVED = GP_PART_COUNT, /* idle before the next operation was asked for */
    GP_COST_EAGER_LAUNCH,            /* launch overhead before kernels outside CUDA graphs */
    GP_COST_INDUCED_LAUNCH,          /* that of it in gaps that a sync or an allocation opened */
    GP_COST_COMPILING,         /* loading, and the host's computation that leads up to a load */
    GP_COST_INPUT,             /* the host waits for data, or is in the code that loads it */
    GP_COST_NAMED_INPUT,       /* that of it which a range or a function says is for data */
    GP_COST_INPUT_THEN_KERNEL, /* that of the named input which computes, and ends in no upload */
    GP_COST_OTHER_WAIT,        /* the host is blocked for anything else */
    GP_COST_HOST_WORK,         /* the rest of the host's computation */
    GP_COST_BRIEF_WORK,        /* that of it which comes in short pieces */
    GP_COST_WORK_THEN_UPLOAD,  /* that of it which ends in an upload */
    GP_COST_WAIT_THEN_UPLOAD,  /* the same, of the other waits */
    GP_COST_DISPATCH,          /* brief work among many launches, taken out of host work */
    GP_COST_UNSEEN,            /* gaps that hold work which the trace lacks */
    GP_COST_SYNC_WAIT,         /* the host's time in synchronisations and blocking downloads */
    GP_COST_ALLOCATION_CALLS,  /* the host's time in allocations and frees */
    GP_COST_ALLOCATION_GAPS,   /* the overhead in gaps that have such a call */
    GP_COST_POOL_GROWTH,       /* allocations from a pool that had to ask the driver */
    GP_COST_POOL_FREES,        /* frees to a pool */
    GP_COST_PAGEABLE_DOWNLOAD, /* that of the next which is from the device */
    GP_COST_PAGEABLE,          /* exposed large copies of pageable memory, and their gaps */
    GP_COST_SERIAL_COPY,       /* exposed large copies of pinned memory */
    GP_COST_HIDDEN_COPY,       /* copies while a kernel runs */
    GP_COST_TINY_COPY,         /* exposed small copies, and their gaps */
    GP_COST_SMALL_GRIDS,       /* what kernels in line leave unused of the SMs */
    GP_COST_MIGRATION,         /* kernels run while unified memory moves on demand */
    GP_COST_UNFUSED,           /* what fusion could save of chains of simple kernels */
    GP_COST_UNFUSED_LOSS,      /* that of it in chains that have a log-softmax */
    GP_COST_UNFUSED_ATTENTION, /* chains that have a softmax, and the products on both sides */
    GP_COST_OPTIMIZER,         /* what a fused optimizer could save */
    GP_COST_OPTIMIZER_GAPS,    /* that of it between the kernels */
    GP_COST_RECOMPUTATION,     /* forward work in a backward pass, and the gaps before it */
    GP_COST_WORK_ON_DOWNLOAD,  /* the host's computation that follows a large download */
    GP_COST_COUNT,
};

struct gp_node_costs {
    const struct gp_node *node;
    struct gp_tally costs[GP_COST_COUNT];
};

/* What some of a cost was about. */
struct gp_cost_subject {
    uint64_t text, ns;
    UT_hash_handle hh;
};

/* One process's part of a cost, and the line and the name that have the most of it. */
struct gp_process_cost {
    const struct gp_process *process;
    gp_cost cost;
    uint64_t ns, subject;
    const struct gp_call_site *site;
};

/* What one analyzer has charged in one phase. Zeroed is empty. */
struct gp_ledger {
    GP_INDEXED(struct gp_node_costs) nodes;
    struct gp_example examples[GP_COST_COUNT]; /* the largest of each */
    gp_state_times blocked;                    /* idle time, by what the host was blocked in */
    struct gp_cost_subject *subjects[GP_COST_COUNT]; /* see gp_ledger_name() */
    GP_LIST(struct gp_process_cost) by_process;      /* of those that communicate, once merged */
    struct gp_ledger *self;                          /* its table's one row */
};
GP_INTERNAL_TABLE(gp_ledger)

static inline void gp_ledger_add(struct gp_ledger *ledger, const struct gp_event *event,
                                 gp_cost cost, const struct gp_node *node, struct gp_tally amount)
{
    struct gp_node_costs *row = GP_ROW_AT(ledger->nodes, node->id.n);
    row->node = node;
    row->costs[cost].ns += amount.ns;
    row->costs[cost].count += amount.count;
    if (amount.ns > ledger->examples[cost].within_ns)
        ledger->examples[cost] = (struct gp_example){event->process, event->now, amount.ns};
}

/* One occurrence, if it took any time. */
static inline void gp_ledger_charge(struct gp_ledger *ledger, const struct gp_event *event,
                                    gp_cost cost, const struct gp_node *node, uint64_t ns)
{
    if (ns)
        gp_ledger_add(ledger, event, cost, node, (struct gp_tally){ns, 1});
}

/* Says what some of a cost was about, as a text: a system call, a range or a kernel. */
void gp_ledger_name(struct gp_ledger *ledger, gp_cost cost, uint64_t text, uint64_t ns);

/* These fit struct gp_analyzer, for a state that is a ledger or begins with one. */
void *gp_ledger_create(const struct gp_job *job);
void gp_ledger_merge(void *ledger, void *more);
void gp_ledger_finish(void *ledger, gp_result_tables *tables);
void gp_ledger_destroy(void *ledger);

struct gp_line_cost {
    const struct gp_call_site *site; /* or NULL */
    uint64_t ns;
};

/* A cost in one phase, and the lines of the user's that have the most of it. */
struct gp_cost_total {
    uint64_t ns, count;
    struct gp_example example;
    struct gp_line_cost lines[3];
    uint64_t python;     /* the stack that clearly has most of the first line's, or 0 */
    uint64_t users_ns;   /* at any line of the user's */
    uint64_t library_ns; /* on a library's own thread. The rest has no stack. */
    uint64_t repeats;    /* the most times that one Python stack had it */
    uint64_t subject;    /* the text that most of it was named with, or 0 */
};

/* clang-format off */
#define GP_IDLE_SITE_ROW(C, V, I) C(SITE, site) C(COUNT, idle_ns) C(ENUM(gp_part), cause)
GP_ROW(gp_idle_site_row, GP_IDLE_SITE_ROW)
GP_TABLE(gp_idle_site_row, "idle_sites")

#define GP_GAP_ROW(C, V, I)                                                                    \
    C(GPU, gpu)                                                                                \
    C(MOMENT, start_ns)                                                                        \
    C(COUNT, duration_ns)                                                                      \
    C(ENUM(gp_part), cause)                                                                    \
    C(NAME, call) /* that sat in it or ended it */                                             \
    C(NAME, blocked_in)                                                                        \
    C(PATH, region)                                                                            \
    C(SITE, site)
GP_ROW(gp_gap_row, GP_GAP_ROW)
GP_TABLE(gp_gap_row, "gaps", .flat_name = "longest_gaps")
/* clang-format on */

#endif
