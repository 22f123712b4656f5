#include "prescan/loops/iterations.h"

#include "base/statistics/distribution.h"

/* Fewer kernels than this may look like a loop's by chance. */
enum { FEWEST_IN_A_RUN = 8, FEWEST_ITERATIONS_IN_A_RUN = 3 };
enum { FEW_KERNELS = 16 };

struct claim {
    const struct gp_loop *loop;
    uint32_t *seen; /* by name: in which of the checks */
    uint32_t checks;
};

static struct claim claim_for(const struct gp_loop *loop)
{
    return (struct claim){loop, gp_allocate(loop->names.count + 1, sizeof(uint32_t))};
}

static bool looks_like_an_iteration(struct claim *claim, struct gp_slice slice)
{
    const struct gp_loop *loop = claim->loop;
    size_t present = 0, matrix = 0;
    gp_hints hints = 0;
    claim->checks++;
    GP_EACH (kernel, slice) {
        hints |= kernel->hints;
        matrix += (kernel->hints & GP_HINT_MATRIX) != 0;
        if (kernel->name >= loop->names.count || claim->seen[kernel->name] == claim->checks)
            continue;
        claim->seen[kernel->name] = claim->checks;
        present += loop->names.items[kernel->name].in_every_iteration;
    }
    return slice.count && present * 4 >= loop->names_in_every_iteration * 3 &&
           (loop->contents.any & GP_HINT_BACKWARD ? hints & GP_HINT_BACKWARD
                                                  : matrix >= loop->contents.matrix / 2);
}

static void drop_short_runs(const struct gp_loop *loop, struct gp_slice free_kernels)
{
    for (size_t from = 0, to; from < free_kernels.count; from = to) {
        size_t iterations = 0;
        for (to = from; to < free_kernels.count &&
                        free_kernels.items[to].loop == free_kernels.items[from].loop;
             to++)
            iterations += free_kernels.items[to].begins;
        if (free_kernels.items[from].loop == loop->number && to - from < FEWEST_IN_A_RUN &&
            iterations < FEWEST_ITERATIONS_IN_A_RUN && !loop->contents.neural)
            gp_give_to_loop(gp_slice_of(free_kernels, from, to), 0, false);
    }
}

static void claim_in(struct claim *claim, struct gp_slice slice)
{
    const struct gp_loop *loop = claim->loop;
    size_t taken = 0; /* up to here, by earlier iterations */
    bool follows = false;
    for (size_t marker = gp_next_marker(loop->marker, slice, 0), next; marker < slice.count;
         marker = next) {
        next = gp_next_marker(loop->marker, slice, marker + 1);
        size_t from = taken, to, gap = next - marker, rest = loop->length - loop->lead;
        if (!follows)
            from = marker -
                   gp_loop_reach(loop, gp_slice_of(slice, taken, marker), marker - taken, false);
        follows = next < slice.count && gap <= loop->longest;
        /* The nearer marker is the surer guide, where the length varies. */
        if (follows)
            to =
                loop->lead < rest ? next - GP_MIN(loop->lead, gap - 1) : marker + GP_MIN(rest, gap);
        else
            to = marker + GP_MAX(gp_loop_reach(loop, gp_slice_of(slice, marker, next), 0, true), 1);
        struct gp_slice iteration = gp_slice_of(slice, from, to);
        if (looks_like_an_iteration(claim, iteration)) {
            gp_give_to_loop(iteration, loop->number, true);
            taken = to;
        } else {
            follows = false;
        }
    }
    drop_short_runs(loop, slice);
}

void gp_iterations_claim(const struct gp_loop *loop, struct gp_slice block)
{
    struct claim claim = claim_for(loop);
    for (size_t from = 0, to; from < block.count; from = to) {
        to = gp_end_of_iteration(block, from);
        if (!block.items[from].loop)
            claim_in(&claim, gp_slice_of(block, from, to));
    }
    free(claim.seen);
}

/* A range may hold only most of its step. This many kernels then follow most of its instances. */
static size_t usually_left_out(const struct gp_loop *loop, struct gp_slice block)
{
    struct gp_distribution counts = {0};
    for (size_t from = 0, to; loop->range && from < block.count; from = to) {
        to = gp_end_of_iteration(block, from);
        if (block.items[from].loop == loop->number && to < block.count)
            gp_distribution_add(&counts,
                                block.items[to].loop ? 0 : gp_end_of_iteration(block, to) - to);
    }
    size_t usual = counts.count > 2 ? (size_t)gp_distribution_quantile(&counts, 0.5) : 0;
    gp_distribution_free(&counts);
    return usual;
}

static bool is_part_of_an_iteration(const struct gp_loop *loop, struct gp_slice slice)
{
    size_t known = 0;
    GP_EACH (kernel, slice) {
        const struct gp_loop_name *name =
            kernel->name < loop->names.count ? &loop->names.items[kernel->name] : NULL;
        known += name && name->before + name->after;
    }
    return known * 5 >= slice.count * 4 && slice.count <= loop->longest;
}

/* A pass through the model with no backward one is evaluation, or a prefill. */
static bool is_extra_work(const struct gp_loop *loop, struct gp_slice slice, uint64_t run_ns)
{
    struct gp_contents extra = gp_contents_of(slice);
    uint64_t in_a_batch = loop->contents.matrix / GP_MAX(loop->step.batches, 1);
    if ((extra.any | slice.items[slice.count].hints) & GP_AFTER_PAUSE ||
        extra.any & loop->contents.any & GP_HINT_BACKWARD)
        return slice.count <= 2 * loop->longest;
    if (extra.all & ~loop->contents.all & (GP_SAYS_EVAL | GP_SAYS_PREFILL) ||
        (extra.matrix && extra.matrix * 5 >= in_a_batch && loop->phase != GP_LOOP_PHASE))
        return false;
    return slice.count <= GP_MAX(loop->length, FEW_KERNELS) || gp_slice_ns(slice) <= run_ns / 10;
}

void gp_iterations_take_extra_work(const struct gp_loop *loop, struct gp_slice block,
                                   bool begins_mid_run, bool ends_the_trace)
{
    struct claim claim = claim_for(loop);
    size_t usual = usually_left_out(loop, block);
    uint64_t run_from = block.items->cut;
    for (size_t from = 0, to; from < block.count; from = to) {
        struct gp_slice slice = gp_slice_of(block, from, to = gp_end_of_iteration(block, from));
        bool after = from && block.items[from - 1].loop == loop->number,
             before = block.items[to].loop == loop->number;
        if (slice.items->loop) {
            run_from = after ? run_from : slice.items->cut;
        } else if (after && slice.count <= usual + usual / 8) {
            gp_give_to_loop(slice, loop->number, false);
        } else if (after && before && is_extra_work(loop, slice, slice.items->cut - run_from)) {
            gp_give_to_loop(slice, loop->number, false);
            /* The extra work may have come in the middle of an iteration. */
            slice.items->begins = !loop->range &&
                                  gp_next_marker(loop->marker, slice, 0) < slice.count &&
                                  looks_like_an_iteration(&claim, slice);
            /* An update is the sure end of its step, so what follows is the next one's. */
            if (!slice.items->begins && gp_loop_ends_at_an_update(loop)) {
                slice.items->begins = true;
                block.items[to].begins = false;
            }
            run_from = block.items[to].cut;
        } else if (((before && !from && begins_mid_run) ||
                    (after && to == block.count && ends_the_trace)) &&
                   is_part_of_an_iteration(loop, slice)) {
            gp_give_to_loop(slice, loop->number, true);
            slice.items->hints |= GP_HINT_PARTIAL;
        }
    }
    free(claim.seen);
}
