#include "prescan/phases/detection.h"

#include "prescan/loops/iterations.h"
#include "prescan/phases/phase_names.h"
#include "prescan/phases/prefill.h"
#include "prescan/steps/host_steps.h"
#include "prescan/steps/inspected_steps.h"
#include "prescan/steps/marked_steps.h"
#include "prescan/steps/step_choice.h"

/* A block must hold a few steps of the largest models, with their batches. */
enum { KERNELS_IN_A_BLOCK = 1 << 19, MARKS_IN_A_BLOCK = 1 << 19 };

/* What no loop has claimed is searched if it has this part of the kernels or of the time. */
enum { WORTH_A_SEARCH = 100 };

struct gp_phase_detector {
    struct gp_kernel_sequence sequence;
    struct gp_range_marks marks;
    struct gp_pieces pieces;
    struct gp_loop loops[GP_MOST_LOOPS];
    size_t loop_count;

    /* After a search that found nothing, ever more blocks go without one. */
    size_t blocks, next_search;
};

struct gp_phase_detector *gp_phase_detector_new(const struct gp_job *job,
                                                struct gp_process *process)
{
    struct gp_phase_detector *detector = GP_NEW(struct gp_phase_detector);
    gp_kernel_sequence_begin(&detector->sequence, job);
    gp_range_marks_begin(&detector->marks, job);
    bool from_beginning = !job->options.from && !process->input->wrapped;
    detector->pieces = (struct gp_pieces){process, job->catalog, .has_beginning = from_beginning,
                                          .may_warm_up = from_beginning};
    return detector;
}

static struct gp_loop *add_loop(struct gp_phase_detector *detector)
{
    struct gp_loop *loop = &detector->loops[detector->loop_count++];
    loop->number = (uint8_t)detector->loop_count;
    return loop;
}

static void claim_iterations(const struct gp_phase_detector *detector, const struct gp_loop *loop,
                             struct gp_slice block)
{
    if (loop->range)
        gp_marked_steps_claim(loop, &detector->marks, block);
    else if (loop->length)
        gp_iterations_claim(loop, block);
}

static void claim_the_rest(const struct gp_phase_detector *detector, struct gp_loop *loop,
                           struct gp_slice block, bool is_last)
{
    if (loop->prefill)
        gp_prefills_claim(loop, &detector->sequence, block);
    if (loop->length)
        gp_iterations_take_extra_work(
            loop, block, !detector->pieces.list.count && !detector->pieces.has_beginning, is_last);
}

/* A copy of the kernels that no loop has, with the gaps closed, and an entry after the last. */
static struct gp_slice unclaimed_kernels(struct gp_slice block)
{
    size_t count = 0;
    GP_EACH (kernel, block)
        count += !kernel->loop;
    if (count == block.count)
        return block;
    struct gp_slice rest = {gp_allocate(count + 1, sizeof *rest.items)};
    GP_EACH (kernel, block) {
        if (kernel->loop)
            continue;
        struct gp_sequenced *copy = &rest.items[rest.count++];
        uint64_t cut = copy->cut;
        *copy = *kernel;
        copy->cut = cut;
        copy->hints |= kernel > block.items && kernel[-1].loop ? GP_HINT_RESUMES : 0;
        copy[1].cut = cut + gp_slice_ns((struct gp_slice){kernel, 1});
    }
    return rest;
}

/* In a range that is named like a step and comes once, what repeats is the layers. */
static bool is_step_of_its_own(const struct gp_period *period)
{
    return period->marker.by == GP_BY_HINT || gp_hints_show_a_token(period->contents.any) ||
           !period->contents.neural;
}

static struct gp_loop *find_loop(struct gp_phase_detector *detector, struct gp_slice block,
                                 struct gp_slice rest)
{
    gp_range_covers_list covers = gp_range_covers_of(&detector->marks, block);
    const struct gp_range_cover *cover = gp_range_named_a_step(&covers, rest.count);
    bool single_pass = cover && cover->instances == 1;
    struct gp_period period;
    bool has_period = (!cover || single_pass) && gp_step_choose(&detector->sequence, rest, &period);
    struct gp_loop *loop = NULL;
    if (single_pass)
        cover = NULL;
    else if (!cover)
        cover = gp_range_round_a_step(&covers, rest.count, has_period ? &period : NULL);
    if (cover)
        gp_loop_from_range(loop = add_loop(detector), cover->range, cover->typical);
    else if (has_period && (!single_pass || is_step_of_its_own(&period)))
        gp_loop_from_period(loop = add_loop(detector), &detector->sequence, rest, &period);
    if (has_period)
        free(period.runs.items);
    free(covers.items);
    return loop;
}

static bool search(struct gp_phase_detector *detector, struct gp_slice block, bool is_last)
{
    struct gp_slice rest = unclaimed_kernels(block);
    bool worth_it = rest.count && (rest.count >= block.count / WORTH_A_SEARCH ||
                                   gp_slice_ns(rest) >= gp_slice_ns(block) / WORTH_A_SEARCH);
    struct gp_loop *loop = worth_it ? find_loop(detector, block, rest) : NULL;
    if (rest.items != block.items)
        free(rest.items);
    if (loop) {
        claim_iterations(detector, loop, block);
        if (!gp_loop_describe(loop, &detector->sequence, block)) {
            gp_loop_clear(loop);
            detector->loop_count--;
            loop = NULL;
        }
    }
    if (!loop) {
        detector->next_search = worth_it ? detector->blocks + detector->blocks / 4 : 0;
        return false;
    }
    if (loop->range && loop->range->by_profiler)
        detector->pieces.has_beginning = detector->pieces.may_warm_up = false;
    if (loop->phase == GP_DECODE_PHASE && loop->contents.matrix) {
        loop->prefill = add_loop(detector);
        loop->prefill->phase = GP_PREFILL_PHASE;
        loop->prefill->step = loop->step;
    }
    claim_the_rest(detector, loop, block, is_last);
    return true;
}

/* The last iterations may go on in the next block, and so are left for it. */
static size_t settled_part(struct gp_slice block)
{
    size_t iterations = 0;
    for (size_t at = block.count; at-- > block.count / 2;)
        if (block.items[at].begins && ++iterations == 2)
            return at;
    for (size_t at = block.count / 2; at < block.count; at++)
        if (block.items[at].begins)
            return at;
    return block.count - block.count / 4;
}

static void take_block(struct gp_phase_detector *detector, bool is_last)
{
    struct gp_slice block = gp_kernel_sequence_block(&detector->sequence);
    if (!detector->blocks++ && block.items->hints & GP_AFTER_PAUSE)
        detector->pieces.has_beginning = false;
    for (size_t i = 0; i < detector->loop_count; i++) {
        claim_iterations(detector, &detector->loops[i], block);
        claim_the_rest(detector, &detector->loops[i], block, is_last);
    }
    while (detector->loop_count + 2 <= GP_MOST_LOOPS &&
           (is_last || detector->blocks >= detector->next_search) &&
           search(detector, block, is_last))
        continue;
    size_t settled = is_last ? block.count : settled_part(block);
    gp_pieces_add(&detector->pieces, detector->loops, block, settled);
    if (is_last)
        gp_pieces_end(&detector->pieces, &block.items[block.count]);
    gp_kernel_sequence_drop(&detector->sequence, settled);
    gp_range_marks_drop(&detector->marks, settled);
}

void gp_phase_detector_kernel(struct gp_phase_detector *detector, const struct gp_kernel *kernel,
                              const struct gp_shape *shape, uint64_t device)
{
    struct gp_kernel_sequence *sequence = &detector->sequence;
    if (sequence->kernels.count + 1 == KERNELS_IN_A_BLOCK ||
        detector->marks.placed >= MARKS_IN_A_BLOCK)
        take_block(detector, false);
    uint32_t marks = gp_kernel_sequence_kernel(sequence, kernel, shape, device);
    gp_range_marks_place(&detector->marks, marks, sequence->kernels.count - 1);
}

void gp_phase_detector_take(struct gp_phase_detector *detector, enum gp_kind kind,
                            const void *record)
{
    struct gp_kernel_sequence *sequence = &detector->sequence;
    if (kind == GP_KIND_call) {
        gp_kernel_sequence_call(sequence, record, detector->marks.in_ranges,
                                gp_range_marks_at_call(&detector->marks));
    } else if (kind == GP_KIND_nvtx) {
        gp_range_marks_take(&detector->marks, record);
    } else if (kind == GP_KIND_stack) {
        gp_kernel_sequence_stack(sequence, record);
    } else if (kind == GP_KIND_copy) {
        gp_kernel_sequence_copy(sequence, record);
    } else if (kind == GP_KIND_thread_state) {
        gp_kernel_sequence_thread_state(sequence, record);
    } else if (kind == GP_KIND_pause) {
        const struct gp_pause *pause = record;
        detector->marks.paused_ns += pause->end - pause->start;
        gp_kernel_sequence_pause(sequence, pause);
    }
}

static uint64_t busiest_device(const struct gp_kernel_sequence *sequence)
{
    const struct gp_lane *busiest = sequence->lanes;
    for (size_t i = 0; i < sequence->lane_count; i++)
        busiest = sequence->lanes[i].kernels > busiest->kernels ? &sequence->lanes[i] : busiest;
    return busiest->device;
}

void gp_phase_detector_conclude(struct gp_phase_detector *detector)
{
    struct gp_process *process = detector->pieces.process;
    if (detector->sequence.kernels.count)
        take_block(detector, true);
    if (detector->pieces.list.count)
        gp_phases_name(&detector->pieces, detector->loops);
    else
        gp_host_steps_find(&detector->marks, process);
    gp_inspected_steps_set_apart(process);
    process->step_device = busiest_device(&detector->sequence);
    for (size_t i = 0; i < detector->loop_count; i++)
        gp_loop_clear(&detector->loops[i]);
    free(detector->pieces.list.items);
    gp_range_marks_free(&detector->marks);
    gp_kernel_sequence_free(&detector->sequence);
    free(detector);
}
