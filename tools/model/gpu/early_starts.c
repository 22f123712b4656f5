#include "model/gpu/early_starts.h"

/* The compute capability that brought such launches. An imported trace may give none. */
enum { FIRST_MAJOR = 9 };

/* A graph's parallel branches can report one stream. A kernel that waits ends after the one ahead
 * of it, and was captured after it. If both are one kernel, it also adds about as much time. */
static bool is_a_branch(const struct gp_stream_tracker *stream,
                        const struct gp_operation_event *kernel)
{
    const struct gp_gpu_operation *work = &kernel->work, *ahead = &stream->latest;
    return work->end <= stream->free_at || kernel->record->node < stream->latest_node ||
           (work->kernel == ahead->kernel &&
            work->end - stream->free_at < (ahead->end - gp_own_start(ahead)) / 4);
}

uint64_t gp_early_start_of(struct gp_tracker *tracker, const struct gp_stream_tracker *stream,
                           const struct gp_operation_event *kernel)
{
    const struct gp_operation *record = kernel->record;
    uint64_t major = stream->stream.gpu->limits.major;
    if (!stream->latest.kernel || (major && major < FIRST_MAJOR) ||
        stream == stream->gpu->other_streams)
        return 0;
    if (record->graph) {
        bool *branches =
            &tracker->graph_branches[record->graph % GP_COUNT(tracker->graph_branches)];
        if (record->correlation != stream->latest_correlation)
            return 0;
        *branches |= is_a_branch(stream, kernel);
        if (*branches)
            return 0;
    }
    return record->end > stream->free_at ? stream->free_at - record->start : 0;
}
