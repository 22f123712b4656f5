/* The timeline model: a process's events as spans of time on lanes. The terminal, the page and the
 * exports all draw these. One thread. */
#ifndef GP_LANES_H
#define GP_LANES_H

#include "tables/incidents.h"
#include "tables/kernels/kernels.h"

/* From GP_LANE_sm on, a span's `amount` is a level that holds for its time: thousandths of the
 * peak, milliwatts, megahertz or bytes. First come the counter samples, then NVML's readings of the
 * whole GPU, then memory. The last two are of PyTorch's allocator. */
/* clang-format off */
#define GP_LANE_KINDS(X)                                                                       \
    X(unseen) X(ranges) X(marks) X(calls) X(blocked) X(idle) X(stream) X(busy)                 \
    X(sm) X(sm_throughput) X(dram) X(l2) X(warps) X(tensor)                                    \
    X(utilisation) X(sm_mean) X(occupancy_mean) X(tensor_mean) X(dram_mean) X(power) X(clock)  \
    X(allocated) X(used) X(reserved) X(tensors)
/* clang-format on */

#define GP_X(name) GP_LANE_##name,
enum gp_lane_kind { GP_LANE_KINDS(GP_X) GP_LANE_KIND_COUNT };
#undef GP_X

#define GP_LANE(kind) (UINT32_C(1) << GP_LANE_##kind)

/* What a span is, as far as its colour goes. A kernel's bound is known only after the analysis, so
 * its span has the tone of an unknown bound, or of communication. */
enum {
    GP_TONE_KERNEL = 0,                             /* plus an enum gp_bound */
    GP_TONE_PART = GP_TONE_KERNEL + GP_BOUND_COUNT, /* plus an enum gp_part */
    GP_TONE_CALL = GP_TONE_PART + GP_PART_COUNT,    /* plus an enum gp_call_class */
    GP_TONE_RANGE = GP_TONE_CALL + GP_CALL_CLASSES,
    GP_TONE_BLOCKED,
    GP_TONE_UNFINISHED,
    GP_TONE_LEVEL,
    GP_TONE_COUNT
};

struct gp_lane_key {
    uint64_t kind, device, id, depth; /* `id` is a thread's, or context << 32 | a stream's */
};

static inline uint64_t gp_stream_lane_id(uint64_t context, uint64_t stream)
{
    return context << 32 | (uint32_t)stream;
}

struct gp_lane {
    struct gp_lane_key key;
    size_t index; /* from 0 in each process, as they are met */
    uint64_t name;

    /* A device's gaps and operations follow one another, so its lanes share one strand: the lane of
     * its gaps. Any other lane is its own. */
    const struct gp_lane *strand;

    uint64_t until; /* the latest end of a range */
    uint64_t level, level_since;
    UT_hash_handle hh;
};

struct gp_span {
    const struct gp_lane *lane;
    uint64_t start, end; /* within the selected time */
    unsigned tone;
    uint32_t correlation;

    /* With the tone, says what it is: a kernel type's id, a kind of copy, the shape of an
     * unfinished kernel, or else a text of the catalog. */
    uint64_t subject;
    uint64_t amount;
    const struct gp_event *event; /* that it draws, which lasts for the call; or NULL */
};

/* Set the first part and zero the rest. */
struct gp_lanes {
    const struct gp_job *job;
    uint32_t kinds;     /* a GP_LANE() each. A gap that was not observed comes whatever they are */
    unsigned deepest;   /* ranges that lie deeper share its lane */
    bool with_openings; /* a range also comes as it opens, with no length */

    /* Spans come roughly in the order of their ends. */
    void (*take)(void *context, const struct gp_span *span);
    void *context;

    struct gp_lane *table; /* in the order of their indexes */
    GP_LIST(struct gp_lane *) of_streams, of_calls, of_devices, of_ranges;
};

/* The kinds of event that gp_lanes_take() needs. */
uint64_t gp_lanes_events(const struct gp_lanes *lanes);

/* It fits struct gp_event_sink. After a process's end, the same process may be sent again. */
void gp_lanes_take(void *lanes, const struct gp_event *event);

/* Draws the kernels that were given up, which only the analysis can place. */
void gp_lanes_add_incident(struct gp_lanes *lanes, const struct gp_incident_row *incident);

/* NULL if it has had no span. */
const struct gp_lane *gp_lanes_find(const struct gp_lanes *lanes, struct gp_lane_key key);

void gp_lanes_free(struct gp_lanes *lanes);

/* The end of the selected time, which is after its start even if the trace is empty. */
static inline uint64_t gp_timeline_end(const struct gp_job *job)
{
    return GP_MAX(gp_selected_end(job), job->from + 1);
}

#endif
