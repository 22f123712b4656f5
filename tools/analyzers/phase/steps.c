/* Step times, and what was different in the slowest steps. */
#include "tables/steps.h"
#include "analyzers/analyzer.h"
#include "base/containers/top_list.h"

enum { SLOWEST = 5 };

struct steps {
    struct gp_steps_row row,
        *rows[1]; /* until it is finished, an excess is the step's whole split */
};

static void *create(const struct gp_job *job)
{
    (void)job;
    return GP_NEW(struct steps);
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    struct steps *steps = state;
    const struct gp_process *process = event->process;
    uint64_t ns = event->end - event->start;
    if (!gp_stretch_holds(stretch, event->start))
        return;
    gp_distribution_add(&steps->row.times, ns);
    const struct gp_process_phase *phase = &process->phases[stretch->phase];
    if (!steps->row.marker)
        steps->row.marker = &phase->step;
    gp_series_add(&steps->row.trend, 0, phase->step.count, steps->row.times.count - 1, (double)ns);
    struct gp_process_steps *own = GP_AT(steps->row.by_process, 0);
    own->process = process;
    gp_split_add(&own->total, &event->step->split);
    gp_mean_add(&own->ns, (double)ns, 1);
    struct gp_slow_step step = {process, event->step->number, event->start, ns, event->step->split};
    GP_KEEP_LARGEST(steps->row.slowest, SLOWEST, step, duration_ns);
}

static void merge(void *state, void *part)
{
    struct steps *steps = state, *more = part;
    gp_distribution_absorb(&steps->row.times, &more->row.times);
    gp_series_join(&steps->row.trend, &more->row.trend);
    steps->row.marker = steps->row.marker ? steps->row.marker : more->row.marker;
    GP_MOVE_ALL(steps->row.by_process, more->row.by_process);
    GP_EACH (step, more->row.slowest)
        GP_KEEP_LARGEST(steps->row.slowest, SLOWEST, *step, duration_ns);
}

/* Ranks differ in every step, as when one always waits for another, so each has its own mean. */
static void subtract_mean(struct gp_slow_step *step, const struct gp_process_steps *own)
{
    uint64_t *parts = step->excess_ns.parts;
    for (int part = 0; part < GP_PART_COUNT; part++)
        parts[part] -= GP_MIN(parts[part], own->total.parts[part] / (uint64_t)own->ns.weight);
}

static void finish(void *state, gp_result_tables *tables)
{
    struct steps *steps = state;
    struct gp_steps_row *row = steps->rows[0] = &steps->row;
    GP_EACH (step, row->slowest)
        GP_EACH (own, row->by_process)
            if (own->process == step->process)
                subtract_mean(step, own);
    if (row->marker) {
        row->source = row->marker->source;
        row->name = row->marker->name;
        row->batches = row->marker->batches;
    }
    GP_ADD_ROWS(tables, gp_steps_row, steps->rows, row->slowest.count > 0);
}

static void destroy(void *state)
{
    struct steps *steps = state;
    gp_distribution_free(&steps->row.times);
    free(steps->row.slowest.items);
    free(steps->row.by_process.items);
    free(steps);
}

const struct gp_analyzer gp_steps_analyzer = {GP_ON(STEP), true,   create, take,
                                              merge,       finish, destroy};
