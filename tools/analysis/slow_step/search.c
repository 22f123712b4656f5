#include "analysis/slow_step/search.h"

#include "base/statistics/distribution.h"
#include "model/model.h"
#include "prescan/prescan.h"

enum {
    FEWEST_BEFORE = 8,  /* for a median that means something */
    MOST_BEFORE = 101,  /* that the median is of */
    MOST_NORMAL = 32,   /* that the slow step is compared with */
    CONTEXT_STEPS = 24, /* that the next read has again */
    QUIET_STEPS = 2,    /* a slow step that follows another more closely is the same incident */
};

#define ESTABLISHED GP_SECOND
#define LONGEST_NORMAL GP_SECOND

/* Brief steps are often several times as long, whenever the OS runs another thread. */
#define LEAST_EXCESS GP_MS

struct step {
    uint64_t start, end, profiler_ns;
    bool slow;
};

typedef GP_LIST(struct step) steps;

struct window {
    steps by_phase[GP_PHASE_COUNT];
    bool is_marked[GP_PHASE_COUNT];
    enum gp_phase main;
    uint64_t starts[CONTEXT_STEPS], count, last_end;
};

static uint64_t length_of(const struct step *step)
{
    return step->end - step->start;
}

static void take_step(void *context, const struct gp_event *event)
{
    struct window *window = context;
    enum gp_phase phase = event->stretch->phase;
    if (event->kind != GP_EVENT_STEP || !gp_phase_recurs(phase) || phase == GP_CHECKPOINT_PHASE)
        return;
    *GP_ADD(window->by_phase[phase]) =
        (struct step){event->start, event->end, event->step->split.parts[GP_IDLE_PROFILER]};
    window->starts[window->count++ % CONTEXT_STEPS] = event->start;
    window->last_end = event->end;
}

static void read_window(struct window *window, struct gp_input *input, uint64_t from)
{
    struct gp_options options = GP_DEFAULT_OPTIONS;
    options.from = GP_MIN(from - GP_MIN(from, input->first), input->last - input->first);
    options.live_window = true;
    struct gp_job job;
    bool scanned = gp_prescan(&job, &(gp_inputs){input, 1}, &options);
    struct gp_model model = gp_model_new(&job);
    if (scanned) {
        /* A live window is one phase, but a step must be compared with those of its own. */
        for (enum gp_phase phase = 0; phase < GP_PHASE_COUNT; phase++) {
            const struct gp_process_phase *own = &job.processes.items[0]->phases[phase];
            job.has_phase[phase] |= own->ns > 0;
            window->is_marked[phase] = own->step.source == GP_STEPS_BY_RANGE;
        }
        window->main = job.main_phase;
        gp_model_run(&model, job.processes.items[0],
                     &(struct gp_event_sink){GP_ON(STEP), take_step, window});
    }
    gp_model_free(&model);
    gp_job_free(&job);
}

static uint64_t median_before(const struct step *step, size_t available)
{
    uint64_t times[MOST_BEFORE];
    size_t count = GP_MIN(available, MOST_BEFORE);
    for (size_t i = 0; i < count; i++)
        times[i] = length_of(step - 1 - i);
    return gp_nth_largest(times, count, (count + 1) / 2);
}

/* The program is not to blame for time that the profiler took. */
static bool is_slow(const struct step *step, uint64_t usual, double factor)
{
    uint64_t ns = length_of(step) - GP_MIN(step->profiler_ns, length_of(step));
    return (double)ns >= factor * (double)usual && ns >= usual + LEAST_EXCESS;
}

/* The step just before is passed over, since the host runs ahead and the trouble may begin there.
 */
static struct gp_slow_mark mark_of(const struct step *first, const struct step *step,
                                   uint64_t median)
{
    const struct step *last = step - QUIET_STEPS, *from = last;
    while (from > first && last - from < MOST_NORMAL - 1 && !from[-1].slow &&
           from[-1].end == from->start && last->end - from->start < LONGEST_NORMAL)
        from--;
    return (struct gp_slow_mark){.start = step->start,
                                 .end = step->end,
                                 .median_ns = median,
                                 .normal_from = from->start,
                                 .normal_to = last->end,
                                 .normal_steps = (uint64_t)(last - from) + 1};
}

static void judge(gp_slow_marks *marks, const steps *phase, struct gp_interval new, double factor)
{
    uint64_t shortest = UINT64_MAX;
    GP_EACH (step, *phase) {
        size_t before = (size_t)(step - phase->items);
        shortest = GP_MIN(shortest, length_of(step));
        if (before < FEWEST_BEFORE || !is_slow(step, shortest, factor))
            continue;
        uint64_t median = median_before(step, before);
        bool is_first = step->slow = is_slow(step, median, factor);
        for (size_t i = 1; i <= QUIET_STEPS; i++)
            is_first &= !(step - i)->slow;
        if (is_first && step->end > new.from && step->end <= new.to)
            *GP_ADD(*marks) = mark_of(phase->items, step, median);
    }
}

static int earliest_first(const void *a, const void *b)
{
    return GP_ORDER(((const struct gp_slow_mark *)a)->start,
                    ((const struct gp_slow_mark *)b)->start);
}

/* While a job starts, brief loops inside its first step look like steps. So steps that the user has
 * not marked count once they have gone on for a while, or for half of a ring that holds less. A
 * long stall can be most of what the ring holds, so the main phase need not prove itself again. */
static bool is_established(const struct window *window, enum gp_phase phase,
                           const struct gp_input *input, bool has_started)
{
    const steps *own = &window->by_phase[phase];
    uint64_t enough =
        GP_MIN(ESTABLISHED, input->wrapped ? (input->last - input->first) / 2 : UINT64_MAX);
    return own->count > FEWEST_BEFORE &&
           (window->is_marked[phase] || (has_started && phase == window->main) ||
            own->count * median_before(own->items + own->count, own->count) >= enough);
}

/* Returns whether there were any steps to judge. */
static bool judge_phases(gp_slow_marks *marks, const struct window *window,
                         const struct gp_input *input, struct gp_slow_search *search, double factor,
                         uint64_t until)
{
    bool any = false;
    for (enum gp_phase phase = 0; phase < GP_PHASE_COUNT; phase++) {
        if (!is_established(window, phase, input, search->step_ns || until == window->last_end))
            continue;
        any = true;
        search->trains_or_decodes |=
            window->by_phase[GP_TRAIN_PHASE].count || window->by_phase[GP_DECODE_PHASE].count;
        /* These are uneven by nature, and would use up the snapshots. */
        if (!search->trains_or_decodes || (phase != GP_EVAL_PHASE && phase != GP_PREFILL_PHASE))
            judge(marks, &window->by_phase[phase],
                  (struct gp_interval){search->judged_until, until}, factor);
    }
    GP_SORT(*marks, earliest_first);
    return any;
}

gp_slow_marks gp_slow_steps_in(struct gp_input *input, struct gp_slow_search *search, double factor,
                               bool has_ended)
{
    struct window window = {0};
    gp_slow_marks marks = {0};
    read_window(&window, input, search->read_from);

    /* More of the last step's work may yet come. */
    uint64_t until = has_ended ? window.last_end
                               : window.starts[(window.count + CONTEXT_STEPS - 1) % CONTEXT_STEPS];
    if (window.count && judge_phases(&marks, &window, input, search, factor, until)) {
        uint64_t oldest =
            window.starts[window.count < CONTEXT_STEPS ? 0 : window.count % CONTEXT_STEPS];
        search->judged_until = GP_MAX(search->judged_until, until);
        search->step_ns = (window.last_end - oldest) / GP_MIN(window.count, CONTEXT_STEPS);
        if (window.count >= CONTEXT_STEPS)
            search->read_from = GP_MIN(oldest, until - GP_MIN(until, 2 * ESTABLISHED));
    }
    for (enum gp_phase phase = 0; phase < GP_PHASE_COUNT; phase++)
        free(window.by_phase[phase].items);
    return marks;
}
