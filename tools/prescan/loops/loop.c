#include "prescan/loops/loop.h"

#include "base/statistics/distribution.h"
#include "prescan/steps/step_site.h"

enum { MOST_ESTIMATES = 16, MOST_IN_A_TUNERS_LOOP = 4 };

/* Two layers, forwards and backwards. */
enum { FEWEST_PRODUCTS_IN_TRAINING = 5 };

static void count_names(struct gp_loop *loop, struct gp_slice typical, size_t lead)
{
    loop->lead = lead;
    GP_EACH (name, loop->names)
        name->before = name->after = 0;
    for (size_t i = 0; i < typical.count; i++) {
        struct gp_loop_name *name = GP_AT(loop->names, typical.items[i].name);
        ++*(i + lead < typical.count ? &name->after : &name->before);
    }
}

/* It goes on for as long as the kernels are those that an iteration has left to run, in any order.
 */
size_t gp_loop_reach(const struct gp_loop *loop, struct gp_slice slice, size_t marker,
                     bool forwards)
{
    size_t wanted = forwards ? loop->length - loop->lead : loop->lead,
           room = GP_MIN(forwards ? slice.count - marker : marker, 2 * wanted), reach = 0;
    uint32_t *used = gp_allocate(loop->names.count, sizeof *used);
    long score = 0, best = 0, patience = (long)(loop->length / 16);
    /* Any amount of other work may lie between a step's matrix products and its update. */
    uint64_t matrix_left = gp_loop_ends_at_an_update(loop) ? loop->contents.matrix : 0;
    for (size_t i = 0; i < room && wanted && score >= best - patience; i++) {
        const struct gp_sequenced *kernel = &slice.items[forwards ? marker + i : marker - 1 - i];
        const struct gp_loop_name *name =
            kernel->name < loop->names.count ? &loop->names.items[kernel->name] : NULL;
        if (name && used[kernel->name] < (forwards ? name->after : name->before)) {
            used[kernel->name]++;
            wanted--;
            score++;
        } else if (!matrix_left) {
            score--;
        }
        matrix_left -= matrix_left && kernel->hints & GP_HINT_MATRIX;
        if (score > best) {
            best = score;
            reach = i + 1;
        }
    }
    free(used);
    return reach;
}

static size_t median_of(struct gp_distribution *values)
{
    size_t median = values->count ? (size_t)gp_distribution_quantile(values, 0.5) : 0;
    gp_distribution_free(values);
    return median;
}

/* A loop that takes turns with another begins each turn with the start of an iteration. */
static void add_leads_at_turns(const struct gp_loop *loop, struct gp_slice slice,
                               struct gp_distribution *leads)
{
    size_t turn = SIZE_MAX;
    for (size_t at = 0; at < slice.count && leads->count < MOST_ESTIMATES; at++) {
        turn = slice.items[at].hints & GP_HINT_RESUMES ? at : turn;
        if (turn == SIZE_MAX || !gp_marker_is_at(loop->marker, slice, at))
            continue;
        if (at - turn < loop->length)
            gp_distribution_add(
                leads, gp_loop_reach(loop, gp_slice_of(slice, turn, at), at - turn, false));
        turn = SIZE_MAX;
    }
}

/* Where a run of iterations begins or ends shows where each iteration does. */
static size_t lead_by_runs(struct gp_loop *loop, struct gp_slice slice,
                           const struct gp_period *period)
{
    struct gp_distribution leads = {0};
    size_t length = loop->length, runs = GP_MIN(period->runs.count, MOST_ESTIMATES);
    count_names(loop, period->typical, length - 1);
    add_leads_at_turns(loop, slice, &leads);
    size_t at_start = gp_loop_reach(loop, slice, period->runs.items->from, false);
    bool has_turns = leads.count;
    if (!has_turns) {
        count_names(loop, period->typical, 0);
        for (size_t i = 0; i < runs; i++) {
            size_t reach = gp_loop_reach(loop, slice, period->runs.items[i].to, true);
            if (reach <= length)
                gp_distribution_add(&leads, length - reach);
        }
    }
    /* The kernels may simply end in the middle of an iteration. */
    bool by_start = !leads.count || (runs == 1 && !has_turns && at_start < length - 1);
    size_t lead = median_of(&leads);
    return GP_MIN(by_start ? at_start : lead, length - 1);
}

/* A token begins with the embedding that comes before its first matrix product. */
static size_t lead_of_a_token(struct gp_slice typical)
{
    size_t count = typical.count, first = 0;
    while (first < count && !(typical.items[first].hints & GP_HINT_TOKEN_CHOICE))
        first++;
    for (size_t i = first; i < first + count; i++)
        if (typical.items[i % count].hints & GP_HINT_EMBEDDING)
            return (count - i % count) % count;
    return 0;
}

static size_t longest_ordinary(const struct gp_period *period)
{
    struct gp_distribution lengths = {0}, deviations = {0};
    for (size_t i = 0; i < period->sample_count; i++)
        gp_distribution_add(&lengths, period->samples[i].count);
    size_t median = median_of(&lengths);
    for (size_t i = 0; i < period->sample_count; i++)
        gp_distribution_add(&deviations, GP_MAX(period->samples[i].count, median) -
                                             GP_MIN(period->samples[i].count, median));
    return median + 6 * median_of(&deviations);
}

/* An iteration of the usual length, no slower than the median, has no extra work in it. */
static struct gp_slice ordinary_sample(const struct gp_period *period, size_t longest)
{
    const struct gp_slice *sample = period->samples + period->sample_count / 2;
    for (const struct gp_slice *each = sample; each >= period->samples; each--)
        if (each->count <= longest && gp_lengths_are_alike(each->count, longest))
            return *each;
    return period->typical;
}

void gp_loop_from_period(struct gp_loop *loop, const struct gp_kernel_sequence *sequence,
                         struct gp_slice slice, const struct gp_period *period)
{
    struct gp_period ordinary = *period;
    loop->marker = period->marker;
    loop->longest = longest_ordinary(period);
    struct gp_slice typical = ordinary.typical = ordinary_sample(period, loop->longest);
    loop->length = typical.count;
    loop->contents = gp_contents_of(typical);
    loop->contents.any = period->contents.any;
    loop->step = (struct gp_step_marker){
        GP_STEPS_BY_KERNEL, .name = sequence->variants.items[typical.items->variant].text};
    count_names(loop, typical,
                gp_loop_ends_at_an_update(loop)             ? typical.count - 1
                : gp_hints_show_a_token(loop->contents.any) ? lead_of_a_token(typical)
                                                            : lead_by_runs(loop, slice, &ordinary));

    uint32_t *samples_with = gp_allocate(loop->names.count, sizeof *samples_with);
    for (size_t i = 0; i < period->sample_count; i++) {
        uint32_t *counts = gp_count_names(sequence, period->samples[i]);
        for (size_t name = 0; name < loop->names.count; name++)
            samples_with[name] += counts[name] > 0;
        free(counts);
    }
    for (size_t name = 0; name < loop->names.count; name++)
        loop->names_in_every_iteration += loop->names.items[name].in_every_iteration =
            samples_with[name] * 8 >= period->sample_count * 7;
    free(samples_with);
}

void gp_loop_from_range(struct gp_loop *loop, const struct gp_marked_range *range,
                        struct gp_slice typical)
{
    loop->range = range;
    loop->length = loop->longest = typical.count;
    loop->contents = gp_contents_of(typical);
    loop->step = (struct gp_step_marker){GP_STEPS_BY_RANGE, .name = range->name};
    count_names(loop, typical, 0);
}

/* The words around most of its kernels, or in most of its stacks. */
static gp_hints words_around(const struct gp_loop *loop, struct gp_slice block)
{
    uint64_t kernels[2] = {0}, with_word[2][32] = {0};
    GP_EACH (kernel, block) {
        if (kernel->loop != loop->number)
            continue;
        bool has_stack = kernel->hints & GP_HINT_HAS_STACK;
        kernels[has_stack]++;
        for (gp_hints words = kernel->hints & GP_WORD_HINTS; words; words &= words - 1)
            with_word[has_stack][__builtin_ctz(words)]++;
    }
    gp_hints words = 0;
    for (unsigned bit = 0; bit < 32; bit++)
        if (with_word[0][bit] * 2 > kernels[0] || with_word[1][bit] * 2 > kernels[1])
            words |= 1U << bit;
    return words;
}

static enum gp_phase phase_of(const struct gp_contents *body, gp_hints words)
{
    gp_hints hints = body->any;
    if (hints & GP_HINT_BACKWARD)
        return GP_TRAIN_PHASE;
    if (words & GP_SAYS_PREFILL)
        return GP_PREFILL_PHASE;
    if (words & GP_SAYS_DECODE || gp_hints_show_a_token(hints | words))
        return GP_DECODE_PHASE;
    if (words & GP_SAYS_EVAL)
        return GP_EVAL_PHASE;
    bool updates_a_network = words & GP_SAYS_UPDATE && body->matrix >= FEWEST_PRODUCTS_IN_TRAINING;
    return words & GP_SAYS_TRAIN || updates_a_network ? GP_TRAIN_PHASE : GP_LOOP_PHASE;
}

bool gp_loop_describe(struct gp_loop *loop, const struct gp_kernel_sequence *sequence,
                      struct gp_slice block)
{
    struct gp_distribution times = {0}, batches = {0};
    for (size_t from = 0, to; from < block.count; from = to) {
        struct gp_slice iteration = gp_slice_of(block, from, to = gp_end_of_iteration(block, from));
        if (iteration.items->loop != loop->number)
            continue;
        gp_distribution_add(&times, gp_slice_ns(iteration));
        if (sequence->has_backward_lane)
            gp_distribution_add(&batches, gp_batches_in(iteration));
    }
    bool has_iterations = times.count;
    gp_hints words = words_around(loop, block);
    loop->phase = phase_of(&loop->contents, words);
    loop->tunes = (!loop->range && loop->contents.any & GP_SAYS_TUNING) ||
                  (words & GP_SAYS_TUNING && loop->length <= MOST_IN_A_TUNERS_LOOP);
    loop->step.estimate_ns = median_of(&times);
    loop->step.batches = median_of(&batches);
    loop->step.stack = gp_step_site(sequence, block, loop->number);
    return has_iterations;
}

void gp_loop_clear(struct gp_loop *loop)
{
    free(loop->names.items);
    free(loop->usual_variants.items);
    *loop = (struct gp_loop){0};
}
