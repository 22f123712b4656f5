/* The host's threads, what they have lately been doing, and whether they run or are blocked. */
#ifndef GP_MODEL_THREADS_H
#define GP_MODEL_THREADS_H

#include "model/state.h"

struct gp_thread_tracker *gp_threads_look_up(struct gp_tracker *tracker, uint32_t tid);

/* Made on first use. */
static inline struct gp_thread_tracker *gp_threads_get(struct gp_tracker *tracker, uint64_t tid)
{
    struct gp_thread_tracker *recent = tracker->threads.recent;
    return recent && recent->thread.tid == (uint32_t)tid
               ? recent
               : gp_threads_look_up(tracker, (uint32_t)tid);
}

/* Adds a span, and forgets those that no gap can need any more. */
void gp_history_trim(const struct gp_tracker *tracker, struct gp_history *history, uint64_t now);

static inline void gp_history_add(const struct gp_tracker *tracker, struct gp_history *history,
                                  struct gp_host_span span)
{
    gp_history_trim(tracker, history, span.start);
    *GP_ADD(history->spans) = span;
}

/* The index of the first span that starts at `time` or later, or else their count. */
static inline size_t gp_history_find(const struct gp_history *history, uint64_t time)
{
    size_t low = history->first, high = history->spans.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (history->spans.items[middle].start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void gp_threads_take_overhead(struct gp_tracker *tracker, const struct gp_overhead *overhead);
void gp_threads_take_state(struct gp_tracker *tracker, const struct gp_thread_state *sample);
void gp_threads_end(struct gp_tracker *tracker);
void gp_threads_free(struct gp_tracker *tracker);

#endif
