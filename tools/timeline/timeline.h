/* What is kept of a job's timeline while it is analysed, for the terminal or the page to draw
 * afterwards. It does not depend on how wide either is. */
#ifndef GP_TIMELINE_H
#define GP_TIMELINE_H

#include "timeline/coverage.h"
#include "timeline/packed_spans.h"

/* Zeroed keeps nothing. */
struct gp_timeline_request {
    uint32_t lanes; /* a GP_LANE() each */

    /* Spans are also kept one by one, for as long as they would pack into about this much. */
    uint64_t detail_bytes;
};

/* In a whole run no single gap can be seen, so there is also a close-up of a few steps. */
enum gp_scale { GP_OVERVIEW, GP_CLOSE_UP, GP_SCALES };

struct gp_process_timeline {
    struct gp_timeline *timeline;
    struct gp_lanes lanes;
    struct gp_coverage coverage[GP_SCALES];
    bool works_in_close_up;

    /* With detail: every span while they fit; the long ones in any case; and about how many bits
     * those that start in each bin of time would take. */
    struct gp_packed_spans spans;
    GP_LIST(struct gp_span) long_spans;
    GP_LIST(size_t) long_counts; /* by lane */
    uint64_t *bins, bits, bits_told;
    bool overflowed;
};

struct gp_timeline {
    const struct gp_job *job;
    struct gp_timeline_request request;
    struct gp_grid grids[GP_SCALES]; /* the close-up has no columns if there is none */
    unsigned rows; /* how many threads, and how many streams, a process can show */
    size_t bin_count;
    unsigned bin_shift;
    _Atomic uint64_t bits;
    struct gp_process_timeline *processes; /* in the job's order */
};

struct gp_timeline *gp_timeline_new(const struct gp_job *job, struct gp_timeline_request request);
void gp_timeline_free(struct gp_timeline *timeline);

/* For the process's events, on any one thread. */
struct gp_event_sink gp_timeline_sink(struct gp_timeline *timeline,
                                      const struct gp_process *process);

/* Whether every span has been kept. If not, see timeline/windows.h. */
bool gp_timeline_is_whole(const struct gp_timeline *timeline);

/* Such a span is kept wherever it lies. */
bool gp_span_is_long(const struct gp_timeline *timeline, const struct gp_span *span);

static inline size_t gp_timeline_bin(const struct gp_timeline *timeline, uint64_t time)
{
    uint64_t since = time - GP_MIN(time, timeline->job->from);
    return GP_MIN(since >> timeline->bin_shift, timeline->bin_count - 1);
}

#endif
