/* The times of a process's steps, which take a few bytes each. The steps of a span follow one
 * another from its start. */
#ifndef GP_STEP_TIMES_H
#define GP_STEP_TIMES_H

#include "prescan/job.h"

#include <gpuprobe/varint.h>

/* Zeroed has no step left. */
struct gp_step_cursor {
    const uint8_t *next; /* in the process's `step_times` */
    uint64_t left;
    uint64_t from, to; /* of the current step */
    bool is_timed;     /* all of it is on record */
};

/* Appends a step to the span, which must be the last one that has any. */
static inline void gp_step_times_add(struct gp_process *process, struct gp_phase_span *span,
                                     uint64_t ns, bool is_timed)
{
    size_t size = process->step_times.count;
    if (!span->steps++)
        span->steps_at = size;
    GP_AT(process->step_times, size + GP_VARINT_MAX);
    uint8_t *bytes = process->step_times.items;
    process->step_times.count = (size_t)(gp_varint_put(bytes + size, ns << 1 | is_timed) - bytes);
}

/* It stands before the span's first step. */
static inline struct gp_step_cursor gp_step_cursor_at(const struct gp_process *process,
                                                      const struct gp_phase_span *span)
{
    return (struct gp_step_cursor){span->steps ? process->step_times.items + span->steps_at : NULL,
                                   span->steps, .to = span->from};
}

/* False after the span's last step. */
static inline bool gp_step_cursor_advance(struct gp_step_cursor *cursor)
{
    if (!cursor->left)
        return false;
    uint64_t time = gp_varint_take(&cursor->next);
    cursor->left--;
    cursor->from = cursor->to;
    cursor->to += time >> 1;
    cursor->is_timed = time & 1;
    return true;
}

#endif
