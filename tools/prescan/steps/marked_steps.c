#include "prescan/steps/marked_steps.h"

struct covering {
    struct gp_range_cover cover;
    const struct gp_range_mark *opened;
    size_t first;
};

static size_t position_of(const struct gp_range_marks *marks, const struct gp_range_mark *mark,
                          struct gp_slice block)
{
    return (size_t)(mark - marks->marks.items) < marks->placed ? mark->position : block.count;
}

gp_range_covers_list gp_range_covers_of(const struct gp_range_marks *marks, struct gp_slice block)
{
    gp_range_covers_list covers = {0};
    if (!marks->marks.count)
        return covers;
    uint32_t *unclaimed_before = gp_allocate(block.count + 1, sizeof *unclaimed_before);
    for (size_t i = 0; i < block.count; i++)
        unclaimed_before[i + 1] = unclaimed_before[i] + !block.items[i].loop;
    struct covering *all = gp_allocate(marks->ranges.count, sizeof *all);
    GP_EACH (mark, marks->marks) {
        struct covering *each = &all[mark->range - 1];
        size_t to = position_of(marks, mark, block),
               from = each->opened ? position_of(marks, each->opened, block) : to,
               kernels = unclaimed_before[to] - unclaimed_before[from];
        each->opened = mark->opens ? mark : NULL;
        if (!kernels || kernels < to - from)
            continue;
        if (!each->cover.instances++)
            each->first = from;
        each->cover.kernels += kernels;
        each->cover.kernels_around = unclaimed_before[to] - unclaimed_before[each->first];
        /* A late one, and yet not one of those that count by tens and log. */
        if (each->cover.instances < 4 || __builtin_popcountl(each->cover.instances + 1) == 1)
            each->cover.typical = gp_slice_of(block, from, to);
    }
    for (size_t i = 0; i < marks->ranges.count; i++) {
        all[i].cover.range = marks->ranges.items[i];
        if (all[i].cover.instances && all[i].cover.kernels * 2 >= all[i].cover.kernels_around)
            *GP_ADD(covers) = all[i].cover;
    }
    free(all);
    free(unclaimed_before);
    return covers;
}

/* The outermost, of those that recur. */
static bool is_better(const struct gp_range_cover *cover, const struct gp_range_cover *best)
{
    if (!best || GP_MIN(cover->instances, 3) != GP_MIN(best->instances, 3))
        return !best || cover->instances > best->instances;
    return cover->kernels != best->kernels ? cover->kernels > best->kernels
                                           : cover->instances < best->instances;
}

const struct gp_range_cover *gp_range_named_a_step(const gp_range_covers_list *covers,
                                                   size_t unclaimed)
{
    const struct gp_range_cover *best = NULL;
    GP_EACH (cover, *covers)
        if (cover->range->hints & GP_NAMES_A_STEP &&
            cover->kernels >= unclaimed / (cover->instances > 2 ? 10 : 2) && is_better(cover, best))
            best = cover;
    return best;
}

static bool fits(const struct gp_range_cover *cover, size_t unclaimed,
                 const struct gp_period *period)
{
    if (!period) {
        size_t neural = gp_contents_of(cover->typical).neural;
        return cover->kernels >= unclaimed / 2 && (!neural || neural > GP_MOST_NEURAL_IN_A_LAYER);
    }
    if (cover->kernels * 5 < period->kernels * 4)
        return false;
    size_t length = period->typical.count, own = cover->kernels / cover->instances;
    /* One kernel over and over says too little against the user's own range. */
    return length == 1 ? !(cover->range->hints & GP_NAMES_AN_EPOCH)
                       : own * 5 >= length * 4 && own * 2 <= length * 3;
}

const struct gp_range_cover *gp_range_round_a_step(const gp_range_covers_list *covers,
                                                   size_t unclaimed, const struct gp_period *period)
{
    const struct gp_range_cover *best = NULL;
    GP_EACH (cover, *covers)
        if (cover->instances > 2 && fits(cover, unclaimed, period) && is_better(cover, best))
            best = cover;
    return best;
}

/* A step begins and ends with its range, unless the GPU is behind the host at that moment. */
static void cut_at(struct gp_sequenced *kernel, uint64_t time)
{
    kernel->cut = GP_MAX(kernel->cut, GP_MIN(time, kernel->start));
}

void gp_marked_steps_claim(const struct gp_loop *loop, const struct gp_range_marks *marks,
                           struct gp_slice block)
{
    const struct gp_range_mark *opened = NULL;
    GP_EACH (mark, marks->marks) {
        if (mark->range != loop->range->number)
            continue;
        size_t to = position_of(marks, mark, block),
               from = opened ? position_of(marks, opened, block) : to;
        if (from < to && !block.items[from].loop) {
            block.items[from].begins = true;
            if (!from && !marks->dropped)
                block.items->cut = 0; /* no kernel came before it */
            cut_at(&block.items[from], opened->time);
            for (size_t i = from; i < to && !block.items[i].loop; i++)
                block.items[i].loop = loop->number;
            if (to == block.count)
                block.items[to].start = GP_MAX(block.items[to].start, mark->time);
            cut_at(&block.items[to], mark->time);
        }
        opened = mark->opens ? mark : NULL;
    }
}
