/* A loop of the program: how its iterations are known, and what kind of work they are. */
#ifndef GP_LOOP_H
#define GP_LOOP_H

#include "prescan/loops/periods.h"
#include "prescan/loops/range_marks.h"

enum { GP_MOST_LOOPS = 16 };

/* How often a typical iteration has a name: before its marker, and from there on. */
struct gp_loop_name {
    uint32_t before, after;
    bool in_every_iteration;
};

struct gp_loop {
    uint8_t number; /* from 1 */

    /* Its iterations are those of a range, or else lie round a marker. */
    const struct gp_marked_range *range;
    struct gp_marker marker;
    size_t length, longest; /* in kernels: of a typical iteration, and of any ordinary one */
    size_t lead;            /* of the marker, in a typical iteration */
    GP_LIST(struct gp_loop_name) names;
    size_t names_in_every_iteration;
    struct gp_contents contents; /* of a typical iteration */

    /* gp_loop_describe() sets these. */
    enum gp_phase phase;
    bool tunes; /* it is an autotuner's */
    struct gp_step_marker step;

    /* Of a loop that makes tokens. */
    GP_LIST(bool) usual_variants;
    struct gp_loop *prefill;

    /* So far. */
    uint64_t iterations;
};

/* `slice` is where the period was found. */
void gp_loop_from_period(struct gp_loop *loop, const struct gp_kernel_sequence *sequence,
                         struct gp_slice slice, const struct gp_period *period);
void gp_loop_from_range(struct gp_loop *loop, const struct gp_marked_range *range,
                        struct gp_slice typical);

/* From the iterations that it has claimed in a block. Returns false if it has none. */
bool gp_loop_describe(struct gp_loop *loop, const struct gp_kernel_sequence *sequence,
                      struct gp_slice block);
void gp_loop_clear(struct gp_loop *loop);

static inline bool gp_loop_ends_at_an_update(const struct gp_loop *loop)
{
    return loop->marker.by == GP_BY_HINT && loop->marker.value == GP_HINT_ENDS_UPDATE;
}

/* How far an iteration extends from its marker, forwards or backwards, within `slice`. The marker
 * counts as forwards. */
size_t gp_loop_reach(const struct gp_loop *loop, struct gp_slice slice, size_t marker,
                     bool forwards);

/* As one iteration if `begins`, and else as a part of what comes before. Loop 0 is none. */
static inline void gp_give_to_loop(struct gp_slice slice, uint8_t loop, bool begins)
{
    GP_EACH (kernel, slice) {
        kernel->loop = loop;
        kernel->begins = begins && kernel == slice.items;
    }
}

/* The end of the iteration, or of the unclaimed kernels, that begin at `from`. */
static inline size_t gp_end_of_iteration(struct gp_slice block, size_t from)
{
    size_t to = from + 1;
    while (to < block.count && block.items[to].loop == block.items[from].loop &&
           !block.items[to].begins)
        to++;
    return to;
}

#endif
