/* Where the user's ranges open and close among the kernels of a block, and what the open ones
 * suggest. Ranges whose names differ only in their numbers are one. One thread. */
#ifndef GP_RANGE_MARKS_H
#define GP_RANGE_MARKS_H

#include "prescan/job.h"
#include "prescan/loops/hints.h"

struct gp_marked_range {
    uint64_t key, name;
    gp_hints hints;
    uint32_t number;  /* its place in the list, from 1 */
    bool by_profiler; /* torch.profiler's own mark of a step */

    /* How it recurs on the thread that it was first seen on, outside itself. */
    uint64_t thread, depth, count, first, last;
    uint64_t paused_at_first, paused_at_last;

    const void *open; /* the instance that is */
    UT_hash_handle hh;
};

struct gp_range_mark {
    uint64_t time;
    uint32_t position; /* of the first kernel that was launched after it */
    uint16_t range;    /* its `number` */
    bool opens;
};

struct gp_range_marks {
    struct gp_catalog *catalog;
    struct gp_hint_cache *hints;
    GP_LIST(struct gp_marked_range *) ranges;
    GP_LIST(struct gp_range_mark) marks;
    size_t placed;    /* so many of them have their position */
    uint32_t dropped; /* there were so many before the first */
    size_t called;    /* there were so many at the latest CUDA call */
    gp_hints in_ranges;
    uint64_t paused_ns;

    struct gp_range_marks_state *state;
};

/* The same for names that differ only in their digits. */
uint64_t gp_step_key(const char *name);

void gp_range_marks_begin(struct gp_range_marks *marks, const struct gp_job *job);
void gp_range_marks_free(struct gp_range_marks *marks);
void gp_range_marks_take(struct gp_range_marks *marks, const struct gp_nvtx *event);

/* For each CUDA call. Returns how many marks there have been. */
static inline uint32_t gp_range_marks_at_call(struct gp_range_marks *marks)
{
    marks->called = marks->marks.count;
    return marks->dropped + (uint32_t)marks->called;
}

/* The kernel at `position` was launched when there had been so many marks. */
static inline void gp_range_marks_place(struct gp_range_marks *marks, uint32_t count,
                                        size_t position)
{
    uint32_t held = count - marks->dropped;
    while (marks->placed < held && held <= marks->marks.count)
        marks->marks.items[marks->placed++].position = (uint32_t)position;
}

/* Forgets those before a position, which then becomes 0. */
void gp_range_marks_drop(struct gp_range_marks *marks, size_t position);

#endif
