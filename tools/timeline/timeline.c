#include "timeline/timeline.h"

enum { CLOSE_UP_STEPS = 2, FEWEST_STEPS = 6 };

/* Each of these is shared out over the processes, so that many ranks stay small. */
enum { COLUMNS_IN_ALL = 1 << 17, FEWEST_COLUMNS = 128, MOST_COLUMNS = 2048 };
enum { DETAILED_COLUMNS_IN_ALL = 1 << 15, FEWEST_DETAILED_COLUMNS = 32 };
enum { ROWS_IN_ALL = 2048, FEWEST_ROWS = 4, MOST_ROWS = 32, MOST_DEPTH = 16 };
enum { BINS_IN_ALL = 1 << 17, FEWEST_BINS = 2048 };

/* In columns of the overview. */
enum { LONG_SPAN = 4 };

/* What a span costs besides its times and its amount: its lane, its name and its correlation. */
enum { BITS_TO_NAME = 8 };

/* A process tells the others of its size this seldom. */
enum { BITS_UNTOLD = 1 << 16 };

static size_t share_of(const struct gp_job *job, size_t all, size_t least, size_t most)
{
    return GP_MIN(GP_MAX(all / job->processes.count, least), most);
}

/* A few steps from the middle of the longest stretch of the phase in focus. */
static struct gp_grid plan_close_up(const struct gp_job *job, size_t columns)
{
    const struct gp_process *process = job->processes.items[0];
    GP_EACH (other, job->processes)
        process = process->phases[job->focus].step.count < FEWEST_STEPS ? *other : process;
    const struct gp_step_marker *step = &process->phases[job->focus].step;
    if (step->count < FEWEST_STEPS || !step->estimate_ns || gp_options_limit_time(&job->options))
        return (struct gp_grid){0};
    struct gp_interval longest = gp_longest_stretch(process, job->focus);
    uint64_t length = CLOSE_UP_STEPS * step->estimate_ns,
             from = longest.from +
                    (longest.to - longest.from - GP_MIN(longest.to - longest.from, length)) / 2;
    return gp_grid_of(from, from + length, columns);
}

struct gp_timeline *gp_timeline_new(const struct gp_job *job, struct gp_timeline_request request)
{
    size_t columns =
        request.detail_bytes
            ? share_of(job, DETAILED_COLUMNS_IN_ALL, FEWEST_DETAILED_COLUMNS, MOST_COLUMNS)
            : share_of(job, COLUMNS_IN_ALL, FEWEST_COLUMNS, MOST_COLUMNS);
    struct gp_timeline *timeline = GP_NEW(struct gp_timeline);
    *timeline = (struct gp_timeline){
        job,
        request,
        {gp_grid_of(job->from, gp_timeline_end(job), columns), plan_close_up(job, columns)},
        (unsigned)share_of(job, ROWS_IN_ALL, FEWEST_ROWS, MOST_ROWS),
        share_of(job, BINS_IN_ALL, FEWEST_BINS, BINS_IN_ALL),
        .processes = gp_allocate(job->processes.count, sizeof *timeline->processes)};
    while ((gp_timeline_end(job) - job->from) >> timeline->bin_shift >= timeline->bin_count)
        timeline->bin_shift++;
    return timeline;
}

static void take_in_outline(void *context, const struct gp_span *span)
{
    struct gp_process_timeline *process = context;
    const struct gp_grid *close_up = &process->coverage[GP_CLOSE_UP].grid;
    if (span->start < close_up->to && span->end > close_up->from) {
        gp_coverage_add_any(&process->coverage[GP_CLOSE_UP], span);
        process->works_in_close_up |= span->lane->key.kind == GP_LANE_stream;
    }
    gp_coverage_add(&process->coverage[GP_OVERVIEW], span);
}

static uint64_t bits_in(uint64_t value)
{
    return 64 - (uint64_t)__builtin_clzll(value | 1);
}

/* The time since the span before is taken to need as many bits as the span's own. */
static void weigh(struct gp_process_timeline *process, const struct gp_span *span)
{
    struct gp_timeline *timeline = process->timeline;
    uint64_t time_bits = bits_in(span->end - span->start);
    bool follows_a_gap = span->lane->strand->key.kind == GP_LANE_idle;
    uint64_t bits =
        BITS_TO_NAME + (follows_a_gap ? time_bits : 2 * time_bits) + bits_in(span->amount);
    process->bins[gp_timeline_bin(timeline, span->start)] += bits;
    if ((process->bits += bits) < process->bits_told + BITS_UNTOLD || process->overflowed)
        return;
    timeline->bits += process->bits - process->bits_told;
    process->overflowed = timeline->bits > 8 * timeline->request.detail_bytes;
    process->bits_told = process->bits;
    if (process->overflowed)
        gp_packed_spans_free(&process->spans);
}

bool gp_span_is_long(const struct gp_timeline *timeline, const struct gp_span *span)
{
    return (span->end - span->start) / LONG_SPAN >= timeline->grids[GP_OVERVIEW].column_ns ||
           span->tone == GP_TONE_UNFINISHED;
}

static void take_in_detail(void *context, const struct gp_span *span)
{
    struct gp_process_timeline *process = context;
    const struct gp_timeline *timeline = process->timeline;
    gp_coverage_add(&process->coverage[GP_OVERVIEW], span);
    weigh(process, span);
    if (!process->overflowed)
        gp_packed_spans_add(&process->spans, span, timeline->job->begin);
    if (gp_span_is_long(timeline, span) && (*GP_AT(process->long_counts, span->lane->index))++ <
                                               timeline->grids[GP_OVERVIEW].columns / LONG_SPAN)
        *GP_ADD(process->long_spans) = *span;
}

struct gp_event_sink gp_timeline_sink(struct gp_timeline *timeline,
                                      const struct gp_process *process)
{
    struct gp_process_timeline *own = &timeline->processes[process->index];
    bool detailed = timeline->request.detail_bytes;
    *own = (struct gp_process_timeline){
        timeline,
        {timeline->job, timeline->request.lanes,
         detailed ? GP_MIN(timeline->rows, MOST_DEPTH) - 1 : 0,
         .take = detailed ? take_in_detail : take_in_outline, own},
        {{timeline->grids[GP_OVERVIEW], detailed}, {timeline->grids[GP_CLOSE_UP]}},
        .bins = detailed ? gp_allocate(timeline->bin_count, sizeof *own->bins) : NULL,
        .overflowed = timeline->bits > 8 * timeline->request.detail_bytes};
    return (struct gp_event_sink){gp_lanes_events(&own->lanes), gp_lanes_take, &own->lanes};
}

bool gp_timeline_is_whole(const struct gp_timeline *timeline)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < timeline->job->processes.count; i++)
        bits += timeline->processes[i].bits;
    return bits <= 8 * timeline->request.detail_bytes;
}

void gp_timeline_free(struct gp_timeline *timeline)
{
    for (size_t i = 0; timeline && i < timeline->job->processes.count; i++) {
        struct gp_process_timeline *process = &timeline->processes[i];
        gp_lanes_free(&process->lanes);
        for (int scale = 0; scale < GP_SCALES; scale++)
            gp_coverage_free(&process->coverage[scale]);
        gp_packed_spans_free(&process->spans);
        free(process->long_spans.items);
        free(process->long_counts.items);
        free(process->bins);
    }
    if (timeline)
        free(timeline->processes);
    free(timeline);
}
