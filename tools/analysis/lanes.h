/* A process's events as spans of time in lanes, which is how a timeline is drawn. One thread. */
#ifndef GP_LANES_H
#define GP_LANES_H

#include "analysis/observer.h"

/* From GP_LANE_sm on, a span's `amount` is a level that holds for its time: thousandths of the
 * peak, milliwatts or bytes. The "mean" and "used" lanes are NVML's, and so of the whole GPU. */
/* clang-format off */
#define GP_LANE_KINDS(X)                                                                       \
    X(unseen) X(ranges) X(marks) X(calls) X(blocked) X(idle) X(stream) X(sm) X(sm_mean)        \
    X(dram) X(dram_mean) X(power) X(allocated) X(used)
/* clang-format on */

#define GP_X(name) GP_LANE_##name,
enum gp_lane_kind { GP_LANE_KINDS(GP_X) GP_LANE_KIND_COUNT };
#undef GP_X

/* What a span is, as far as its colour goes. */
enum {
    GP_TONE_KERNEL = 0,                             /* plus an enum gp_bound */
    GP_TONE_PART = GP_TONE_KERNEL + GP_BOUND_COUNT, /* plus an enum gp_cost */
    GP_TONE_CALL = GP_TONE_PART + GP_PART_COUNT,    /* plus an enum gp_call_class */
    GP_TONE_RANGE = GP_TONE_CALL + GP_CALL_LOADING + 1,
    GP_TONE_BLOCKED,
    GP_TONE_UNFINISHED,
    GP_TONE_LEVEL,
    GP_TONE_COUNT
};

/* The threads and streams past a process's share of lanes are put together, with this id. */
#define GP_THE_REST UINT64_MAX

struct gp_lane {
    struct gp_lane_key {
        uint64_t kind, device, id, depth; /* `id` is a thread's, or context << 32 | a stream's */
    } key;
    size_t index; /* from 0 in each process, as they are met */
    uint64_t name;

    /* A device's gaps and operations follow one another, so its lanes share one strand: the lane of
     * its gaps. Any other lane is its own. */
    struct gp_lane *strand;
    uint64_t until; /* the latest end on the strand */
    uint64_t level, level_since;
    UT_hash_handle hh;
};

struct gp_lane_span {
    const struct gp_lane *lane;
    uint64_t start, end; /* within the selected time */
    unsigned tone;
    uint64_t subject; /* with the tone, tells names apart; a kernel's is the index of its row */
    const char *name;
    uint64_t correlation, amount;
};

struct gp_lane_reader {
    void *context;
    void (*span)(void *context, const struct gp_lane_span *span);

    /* May be NULL. `lanes` is a table in the order of their indexes, and lasts for the call. */
    void (*process_ended)(void *context, const struct gp_lane *lanes);
};

/* Spans come roughly in the order of their ends. Says why if it returns false. */
bool gp_lanes_replay(const struct gp_analysis *analysis, struct gp_process *process,
                     const struct gp_lane_reader *reader);

/* About how many lanes the process will have. */
size_t gp_lanes_expected(const struct gp_analysis *analysis, const struct gp_process *process);

/* The end of the selected time, which is after its start even if the trace is empty. */
static inline uint64_t gp_lanes_end(const struct gp_analysis *analysis)
{
    return GP_MAX(GP_MIN(analysis->to, analysis->end), analysis->from + 1);
}

#endif
