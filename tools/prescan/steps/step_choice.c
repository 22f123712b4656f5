/* Training's step is the optimizer's. Otherwise the step is the innermost period that is not a mere
 * part of the period around it, as a layer is of a model and a stage is of a time step. */
#include "prescan/steps/step_choice.h"

enum { MOST_IN_A_SMALL_BODY = 256, MOST_LAYERS = 128, MOST_REFINEMENTS = 48 };
enum { FEW_TRIPS = 8, TINY_BODY = 4, MOST_NAMES_IN_A_CHECK = 4 };

/* As shares of an outer iteration. */
#define MUCH_WORK (1.0 / 3)
#define SOME_WORK 0.05

/* An iteration of an outer period, besides the inner one's iterations. */
struct surroundings {
    size_t trips, extra_names;
    double extra_kernels, extra_time; /* as shares */
    gp_hints extra, transfers;        /* the second are those that the inner one lacks */
};

static struct surroundings surroundings_of(const struct gp_kernel_sequence *sequence,
                                           const struct gp_period *inner,
                                           const struct gp_period *outer)
{
    struct gp_slice whole = outer->typical, body = inner->typical;
    struct surroundings around = {.transfers = outer->contents.any & ~inner->contents.any &
                                               GP_TRANSFER_HINTS};
    /* Where shapes vary, only a body from this very iteration has its shapes. */
    for (size_t at = 0, last = 0; at < whole.count; at++) {
        if (!gp_marker_is_at(inner->marker, whole, at))
            continue;
        if (around.trips++ && gp_lengths_are_alike(at - last, inner->typical.count))
            body = gp_slice_of(whole, last, at);
        last = at;
    }
    around.trips = GP_MIN(around.trips, (whole.count + body.count / 2) / body.count);
    uint32_t *in_whole = gp_count_names(sequence, whole), *in_body = gp_count_names(sequence, body),
             *shapes = gp_count_variants(sequence, body);
    uint64_t kernels = 0, ns = 0;
    for (size_t name = 0; name < sequence->name_count; name++) {
        in_whole[name] -= (uint32_t)GP_MIN(in_whole[name], around.trips * in_body[name]);
        around.extra_names += in_whole[name] > 0;
        kernels += in_whole[name];
    }
    GP_EACH (kernel, whole) {
        if (!in_whole[kernel->name] || shapes[kernel->variant])
            continue;
        in_whole[kernel->name]--;
        around.extra |= kernel->hints;
        ns += kernel->ns;
    }
    around.extra_kernels = gp_ratio(kernels, whole.count);
    around.extra_time = gp_ratio(ns, outer->contents.kernel_ns);
    free(in_whole);
    free(in_body);
    free(shapes);
    return around;
}

static bool is_inside_a_module(const struct gp_contents *body)
{
    return body->any & GP_HINT_IN_MODULE && !(body->any & GP_HINT_OUT_OF_MODULE);
}

static bool may_be_a_layer(const struct gp_contents *body)
{
    return body->neural && !(body->any & GP_TRANSFER_HINTS) &&
           (body->neural <= GP_MOST_NEURAL_IN_A_LAYER || is_inside_a_module(body));
}

/* A batch is a part where the weights change once in several, by kernels that no name gives away.
 */
static bool is_accumulated(const struct gp_contents *body, const struct surroundings *around)
{
    return !(body->any & GP_HINT_UPDATE) && !around->transfers &&
           !(around->extra & GP_HINT_MATRIX) && around->extra_kernels * (double)around->trips > 0.1;
}

/* Whether its iterations have a forward and a backward pass each. Half of an encoder-decoder's step
 * can look much like the other half, but has only one of them. */
static bool holds_whole_batches(struct gp_slice slice, const struct gp_period *period)
{
    uint64_t batches = 0;
    GP_EACH (run, period->runs) {
        size_t from = run->from - GP_MIN(run->from, period->typical.count);
        batches += gp_batches_in(gp_slice_of(slice, from, run->to)) -
                   gp_batches_in(gp_slice_of(slice, from, run->from));
    }
    return batches * 4 >= period->iterations * 3;
}

static bool is_layer_of(const struct gp_contents *body, const struct surroundings *around)
{
    return may_be_a_layer(body) && around->trips <= MOST_LAYERS &&
           around->extra & (body->neural > GP_MOST_NEURAL_IN_A_LAYER
                                ? GP_HINT_IN_MODULE
                                : GP_HINT_IN_MODULE | GP_NEURAL_HINTS | GP_HINT_EMBEDDING);
}

/* A model may refine its answer in a loop, after other layers that run once. An upload in such a
 * loop is of constants. */
static bool is_refinement_of(const struct gp_contents *body, const struct surroundings *around)
{
    const gp_hints layers = GP_HINT_IN_MODULE | GP_HINT_MATRIX;
    return is_inside_a_module(body) && !(body->any & GP_AFTER_DOWNLOAD) &&
           around->trips <= MOST_REFINEMENTS && (around->extra & layers) == layers &&
           around->extra_time > SOME_WORK;
}

/* A reduction that is then downloaded checks the progress, and is no part of the algorithm. */
static bool checks_progress(const struct surroundings *around)
{
    return around->transfers & GP_AFTER_DOWNLOAD && around->extra & GP_HINT_REDUCTION;
}

/* A time step may end with such a check too, after other work of its own. */
static bool only_checks_progress(const struct surroundings *around)
{
    return checks_progress(around) && around->extra_names <= MOST_NAMES_IN_A_CHECK;
}

/* One of a few, such as a stage of Runge-Kutta's method or a level of a multigrid cycle. */
static bool is_stage_of(const struct gp_period *inner, const struct gp_period *outer,
                        const struct surroundings *around)
{
    const struct gp_contents *body = &inner->contents;
    bool tiny = body->count <= TINY_BODY;
    bool adds_work = around->extra_kernels > 0.05 || around->extra_time > 0.05;
    if (around->trips <= 3)
        return checks_progress(around)
                   ? adds_work
                   : inner->alternates || around->extra_names || (tiny && around->transfers) ||
                         (tiny && inner->same_shapes < 0.9 && outer->same_shapes >= 0.9);
    if (body->any & GP_AFTER_DOWNLOAD)
        return false;
    if (tiny && inner->same_shapes < 0.9 && outer->same_shapes >= 0.9)
        return around->trips <= (body->matrix || body->count == 1 ? MOST_LAYERS : FEW_TRIPS);
    /* People do things every fifth step, and methods seldom have five stages. */
    return around->trips < FEW_TRIPS && around->trips != 5 && !only_checks_progress(around) &&
           (adds_work || (tiny && around->transfers));
}

static bool is_small(const struct gp_contents *body)
{
    return body->count <= MOST_IN_A_SMALL_BODY && body->neural <= GP_MOST_NEURAL_IN_A_LAYER;
}

/* Many sweeps and then other work are either a step with an inner solver, or many steps and rare
 * extra work. It is the first if the other work is much, or the sweep is very simple. */
static bool is_inner_solver_of(const struct gp_contents *body, const struct surroundings *around)
{
    if (!is_small(body) || body->any & GP_AFTER_UPLOAD)
        return false;
    if (around->extra_kernels > MUCH_WORK ||
        (around->extra_time > MUCH_WORK && around->extra_names > 2))
        return true;
    if (body->count > 2 || body->any & GP_AFTER_DOWNLOAD)
        return false;
    return around->transfers & GP_AFTER_DOWNLOAD
               ? around->extra_time > 0.15 && around->extra_names > 2 &&
                     !only_checks_progress(around)
               : around->extra_time > 0.05;
}

static bool is_part_of(const struct gp_kernel_sequence *sequence, struct gp_slice slice,
                       const struct gp_period *inner, const struct gp_period *outer,
                       bool outer_is_a_part)
{
    const struct gp_contents *body = &inner->contents;
    struct surroundings around = surroundings_of(sequence, inner, outer);
    if (outer->contents.any & ~body->any & GP_HINT_BACKWARD)
        return true;
    bool trains = sequence->has_backward_lane && body->any & GP_HINT_BACKWARD;
    if (trains && !holds_whole_batches(slice, inner) && holds_whole_batches(slice, outer))
        return true;
    if (trains && !inner->alternates)
        return is_accumulated(body, &around);
    /* A pass that uploads its own input is a batch. */
    if (body->matrix && body->any & GP_AFTER_UPLOAD && !inner->alternates && around.trips > 2)
        return is_refinement_of(body, &around);
    return (outer_is_a_part && (around.trips < FEW_TRIPS || may_be_a_layer(body))) ||
           is_layer_of(body, &around) || is_stage_of(inner, outer, &around) ||
           is_inner_solver_of(body, &around);
}

/* Whether an embedding comes before the layers, or a head after them. */
static bool has_model_around(const struct gp_kernel_sequence *sequence, struct gp_slice slice,
                             const struct gp_period *period, const struct gp_period_run *run)
{
    size_t reach = 2 * period->typical.count + TINY_BODY;
    struct gp_slice last = gp_slice_of(slice, run->to - GP_MIN(run->to, reach / 2), run->to),
                    after = gp_slice_of(slice, run->to, GP_MIN(run->to + reach, slice.count)),
                    before = gp_slice_of(slice, run->from - GP_MIN(run->from, reach), run->from);
    uint32_t *shapes = gp_count_variants(sequence, last);
    bool found = gp_contents_of(before).any & ~period->contents.any & GP_HINT_EMBEDDING;
    GP_EACH (kernel, after)
        found |= !shapes[kernel->variant] && kernel->hints & (GP_HINT_MATRIX | GP_HINT_IN_MODULE);
    free(shapes);
    return found;
}

/* For a period with no other around it, as in a single pass through a model. */
static bool is_layers(const struct gp_kernel_sequence *sequence, struct gp_slice slice,
                      const struct gp_period *period)
{
    const struct gp_period_run *longest = period->runs.items;
    GP_EACH (run, period->runs)
        longest = run->iterations > longest->iterations ? run : longest;
    const struct gp_contents *body = &period->contents;
    return may_be_a_layer(body) && longest->iterations <= MOST_LAYERS &&
           !(body->any & GP_HINT_BACKWARD && sequence->has_backward_lane) &&
           ((is_inside_a_module(body) && body->neural <= GP_MOST_NEURAL_IN_A_LAYER &&
             body->count > 1) ||
            has_model_around(sequence, slice, period, longest));
}

static bool is_part(const struct gp_kernel_sequence *sequence, struct gp_slice slice,
                    const gp_periods *periods, const struct gp_period *period, const bool *parts)
{
    const struct gp_contents *body = &period->contents;
    if (gp_hints_show_a_token(body->any) && body->any & (GP_HINT_TOKEN_CHOICE | GP_AFTER_DOWNLOAD))
        return false;
    if (sequence->has_backward_lane && body->all & (GP_HINT_BACKWARD | GP_HINT_UPDATE))
        return true;
    for (const struct gp_period *outer = period + 1; outer < periods->items + periods->count;
         outer++)
        if (outer->typical.count * 2 >= period->typical.count * 3 &&
            gp_period_within(period, outer) >= 0.6)
            return is_part_of(sequence, slice, period, outer, parts[outer - periods->items]);
    return is_layers(sequence, slice, period);
}

static struct gp_period *choose(const struct gp_kernel_sequence *sequence, struct gp_slice slice,
                                gp_periods *periods)
{
    bool parts[GP_MOST_PERIODS], may_be[GP_MOST_PERIODS];
    struct gp_period *step = NULL;
    for (size_t i = periods->count; i-- > 0;) {
        struct gp_period *period = &periods->items[i];
        parts[i] = is_part(sequence, slice, periods, period, parts);
        may_be[i] = period->iterations > 2 && !parts[i];
        if (may_be[i] && (!step || period->ns > step->ns))
            step = period;
    }
    for (size_t i = periods->count; step && i-- > 0;) {
        struct gp_period *period = &periods->items[i];
        if (may_be[i] && period->typical.count * 3 <= step->typical.count * 2 &&
            period->kernels >= step->kernels / 3 && gp_period_within(period, step) >= 0.6)
            step = period;
    }
    return step;
}

/* An inner solver that runs until it converges gives the time step no steady length. The step then
 * shows in the kernels that come once between one run of sweeps and the next. */
static bool find_step_around(const struct gp_kernel_sequence *sequence, struct gp_slice slice,
                             const struct gp_period *sweep, struct gp_period *step)
{
    size_t runs = sweep->runs.count, names = 0;
    if (runs < FEW_TRIPS || !is_small(&sweep->contents) || sweep->contents.any & GP_AFTER_UPLOAD)
        return false;
    struct gp_slice all = gp_slice_of(slice, sweep->runs.items->to, sweep->runs.items[runs - 1].to);
    uint32_t *counts = gp_count_names(sequence, all),
             *own = gp_count_names(sequence, sweep->typical);
    const struct gp_sequenced *marker = NULL;
    uint64_t ns = 0;
    for (size_t name = 0; name < sequence->name_count; name++) {
        counts[name] = !own[name] && gp_lengths_are_alike(counts[name], runs - 1);
        names += counts[name];
    }
    GP_EACH (kernel, all) {
        marker = !marker && counts[kernel->name] ? kernel : marker;
        ns += counts[kernel->name] ? kernel->ns : 0;
    }
    free(counts);
    free(own);
    return marker && names > 2 && gp_ratio(ns, gp_contents_of(all).kernel_ns) > MUCH_WORK &&
           gp_period_of(sequence, slice, (struct gp_marker){GP_BY_NAME, marker->name}, 0, step);
}

bool gp_step_choose(const struct gp_kernel_sequence *sequence, struct gp_slice slice,
                    struct gp_period *step)
{
    if (gp_period_of(sequence, slice, (struct gp_marker){GP_BY_HINT, GP_HINT_ENDS_UPDATE}, 0,
                     step)) {
        /* Two models that take turns, as in a GAN, have two updates in a step. */
        if (!step->alternates)
            return true;
        free(step->runs.items);
    }
    gp_periods periods = gp_periods_find(sequence, slice);
    struct gp_period *chosen = choose(sequence, slice, &periods);
    if (chosen && !find_step_around(sequence, slice, chosen, step)) {
        *step = *chosen;
        chosen->runs.items = NULL;
    }
    gp_periods_free(&periods);
    return chosen;
}
