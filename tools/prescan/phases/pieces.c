#include "prescan/phases/pieces.h"

#include "prescan/steps/step_times.h"

/* Saving takes at least this long, and may run a few kernels to lay the tensors out. */
#define SHORTEST_CHECKPOINT GP_MS
enum { KERNELS_IN_A_CHECKPOINT = 4 };

/* The first of a loop's iterations may differ even after a fast one, as when a graph is captured.
 */
enum { EARLY_ITERATIONS = 3 };

static struct gp_piece *last_piece(const struct gp_pieces *pieces)
{
    return pieces->list.count ? &pieces->list.items[pieces->list.count - 1] : NULL;
}

static void add_step(struct gp_pieces *pieces, struct gp_phase_span *span, uint64_t ns, bool timed)
{
    if (pieces->process->step_times.count < GP_MAX_STEP_MIB << 20)
        gp_step_times_add(pieces->process, span, ns, timed);
    else
        gp_limit_met(pieces->catalog, GP_LIMIT_STEP_MIB);
}

void gp_pieces_time_whole(struct gp_pieces *pieces, struct gp_phase_span *span)
{
    span->steps = 0;
    add_step(pieces, span, span->to - span->from, true);
}

/* Takes the time up to `to`, and returns how much that is. */
static uint64_t extend(struct gp_pieces *pieces, struct gp_piece like, uint64_t to)
{
    struct gp_piece *piece = last_piece(pieces);
    uint64_t from = piece ? piece->span.to : like.span.from;
    if (!piece || piece->loop != like.loop || piece->role != like.role ||
        (!like.loop && like.contents.any & ~piece->contents.any & GP_HINT_IN_MODULE))
        *(piece = GP_ADD(pieces->list)) = (struct gp_piece){
            {from, from, .first_step = like.span.first_step}, like.role, like.loop};
    piece->span.to = GP_MAX(from, to);
    gp_contents_add(&piece->contents, &like.contents);
    return piece->span.to - from;
}

static bool follows_saving(const struct gp_sequenced *kernel)
{
    return kernel->hints & GP_AFTER_SAVE && kernel->start - kernel->cut >= SHORTEST_CHECKPOINT;
}

/* What is written in most steps is the job's output, or offloading, and a part of the step. */
static bool saves_in_most_steps(struct gp_slice block)
{
    size_t saves = 0, iterations = 0;
    bool saved = false;
    GP_EACH (kernel, block) {
        iterations += kernel->begins;
        saved &= !kernel->begins;
        saves += !saved && follows_saving(kernel);
        saved |= follows_saving(kernel);
    }
    return iterations > EARLY_ITERATIONS && saves * 2 > iterations;
}

static size_t end_of_first_request(const struct gp_loop *tokens, struct gp_slice block)
{
    size_t count = 0;
    for (size_t at = 0; at < block.count; at++) {
        if (count >= EARLY_ITERATIONS && block.items[at].loop == tokens->prefill->number)
            return at;
        count += block.items[at].loop == tokens->number && block.items[at].begins;
    }
    return 0;
}

/* The first iterations that are slow, but at most half of them. */
static size_t end_of_warm_up(const struct gp_loop *loop, struct gp_slice block)
{
    size_t iterations = 0, number = 0, end = 0;
    GP_EACH (kernel, block)
        iterations += kernel->loop == loop->number && kernel->begins;
    bool all_slow = true;
    for (size_t from = 0, to; from < block.count && number < iterations / 2; from = to) {
        struct gp_slice iteration = gp_slice_of(block, from, to = gp_end_of_iteration(block, from));
        if (iteration.items->loop != loop->number)
            continue;
        /* What precedes the very first kernel of a loop is not the loop's own, nor is saving. */
        uint64_t ns = gp_slice_ns(iteration);
        if ((!number && !loop->range) || follows_saving(iteration.items))
            ns -= GP_MIN(ns, iteration.items->start - iteration.items->cut);
        double slowness = gp_ratio(ns, loop->step.estimate_ns);
        bool is_new = gp_contents_of(iteration).any & GP_HINT_FIRST_USE;
        all_slow &= slowness > (number ? 1.5 : 1.2);
        if (all_slow ||
            (slowness > 2 && (number < EARLY_ITERATIONS || (is_new && number < iterations / 8))))
            end = to;
        number++;
    }
    return end;
}

static void find_warm_up(const struct gp_pieces *pieces, const struct gp_loop *loops,
                         struct gp_slice block, size_t *ends)
{
    for (const struct gp_loop *loop = loops; loop < loops + GP_MOST_LOOPS && loop->number; loop++) {
        if (loop->iterations || !pieces->may_warm_up || loop->phase == GP_PREFILL_PHASE)
            continue;
        ends[loop->number] = end_of_warm_up(loop, block);
        if (!loop->prefill || !pieces->has_beginning)
            continue;
        size_t request = end_of_first_request(loop, block);
        ends[loop->prefill->number] = request;
        ends[loop->number] = request ? request : ends[loop->number];
    }
}

/* Kernels up to a checkpoint, which then follows. Returns how many of the slice that takes. */
static size_t add_up_to_checkpoint(struct gp_pieces *pieces, struct gp_piece like,
                                   struct gp_slice slice, size_t saving)
{
    like.contents = gp_contents_of(gp_slice_of(slice, 0, saving));
    if (saving) {
        uint64_t ns = extend(pieces, like, slice.items[saving].cut);
        if (like.loop)
            add_step(pieces, &last_piece(pieces)->span, ns, false);
    }
    for (size_t at = saving; at < slice.count && at <= saving + KERNELS_IN_A_CHECKPOINT; at++)
        saving = slice.items[at].hints & GP_AFTER_SAVE ? at : saving;
    extend(pieces, (struct gp_piece){like.span, GP_SAVES}, slice.items[saving].start);
    slice.items[saving].hints &= ~(gp_hints)GP_AFTER_SAVE;
    return saving;
}

/* An iteration, or kernels of no loop. */
static void add_slice(struct gp_pieces *pieces, struct gp_piece like, struct gp_slice slice,
                      bool sets_saving_apart)
{
    bool timed = true;
    like.contents = gp_contents_of(slice);
    for (size_t at = 0; sets_saving_apart && like.contents.any & GP_AFTER_SAVE && at < slice.count;
         at++) {
        if (!follows_saving(&slice.items[at]))
            continue;
        slice = gp_slice_of(slice, add_up_to_checkpoint(pieces, like, slice, at), slice.count);
        like.contents = gp_contents_of(slice);
        timed = false;
        at = 0;
    }
    /* The wait before a loop's first kernel may be for anything, and is not the step's. */
    if (like.loop && !like.loop->range && !like.loop->iterations && timed) {
        extend(pieces, (struct gp_piece){like.span}, slice.items->start);
        timed = like.loop->phase == GP_PREFILL_PHASE;
    }
    uint64_t ns = extend(pieces, like, slice.items[slice.count].cut);
    if (like.loop)
        add_step(pieces, &last_piece(pieces)->span, ns,
                 timed && !(like.contents.any & (GP_HINT_PARTIAL | GP_AFTER_PAUSE)));
}

/* Start-up ends where the model is first called. */
static size_t first_call_of_model(struct gp_pieces *pieces, struct gp_slice block, size_t from,
                                  size_t to)
{
    for (size_t at = from; !pieces->model_has_run && at < to; at++) {
        if (!(block.items[at].hints & GP_HINT_IN_MODULE))
            continue;
        if (at > from && !block.items[at].loop) {
            block.items[at].cut = block.items[at].start;
            return at;
        }
        pieces->model_has_run = true;
    }
    return to;
}

void gp_pieces_add(struct gp_pieces *pieces, struct gp_loop *loops, struct gp_slice block,
                   size_t count)
{
    size_t warm_until[GP_MOST_LOOPS + 1] = {0};
    find_warm_up(pieces, loops, block, warm_until);
    bool sets_saving_apart = !saves_in_most_steps(block);
    for (size_t from = 0, to; from < count; from = to) {
        to = GP_MIN(gp_end_of_iteration(block, from), count);
        to = first_call_of_model(pieces, block, from, to);
        uint8_t number = block.items[from].loop;
        struct gp_loop *loop = number ? &loops[number - 1] : NULL;
        struct gp_piece like = {
            {block.items[from].cut, .first_step = loop ? loop->iterations + 1 : 0},
            from < warm_until[number] ? GP_WARMS_UP : GP_OF_ITS_LOOP,
            loop};
        add_slice(pieces, like, gp_slice_of(block, from, to), sets_saving_apart);
        if (loop)
            loop->iterations++;
    }
}

void gp_pieces_end(struct gp_pieces *pieces, const struct gp_sequenced *after_last)
{
    if (follows_saving(after_last))
        extend(pieces, (struct gp_piece){.role = GP_SAVES}, after_last->start);
}
