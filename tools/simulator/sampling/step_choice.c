#include "simulator/sampling/step_choice.h"

#include "prescan/steps/step_times.h"

#include <assert.h>
#include <math.h>

enum { MOST_CANDIDATES = 4096, MOST_TYPICAL = 5 };

/* A step that is this near to a chosen one in duration adds nothing. */
#define ALIKE 0.1

/* By time and not by count, so that a rare step that takes much of the phase is chosen. */
static const double tail_quantiles[] = {0.1, 0.5, 0.7, 0.85, 0.96};

typedef GP_LIST(struct gp_interval) intervals;

static uint64_t length_of(struct gp_interval time)
{
    return time.to - time.from;
}

static bool is_whole(const struct gp_job *job, const struct gp_process *process,
                     struct gp_interval step)
{
    GP_EACH (loss, process->losses)
        if (gp_overlap(step.from, step.to, loss->from, loss->to))
            return false;
    GP_EACH (pause, process->pause_times)
        if (gp_overlap(step.from, step.to, pause->from, pause->to))
            return false;
    return step.from < step.to && step.from >= job->from && step.to <= job->to &&
           !gp_process_is_inspected(process, step.from, step.to);
}

/* Many are thinned by a hash, since a stride could match a period. */
static intervals steps_of(const struct gp_job *job, const struct gp_process *process,
                          enum gp_phase phase, uint64_t one_in)
{
    intervals steps = {0};
    GP_EACH (span, process->spans) {
        if (span->phase != phase)
            continue;
        struct gp_step_cursor cursor = gp_step_cursor_at(process, span);
        for (uint64_t number = span->first_step; gp_step_cursor_advance(&cursor); number++) {
            struct gp_interval step = {cursor.from, cursor.to};
            if (cursor.is_timed && (number * UINT64_C(0x9e3779b97f4a7c15) >> 32) % one_in == 0 &&
                is_whole(job, process, step))
                *GP_ADD(steps) = step;
        }
    }
    return steps;
}

static int shortest_first(const void *a, const void *b)
{
    const struct gp_interval *x = a, *y = b;
    return length_of(*x) != length_of(*y) ? GP_ORDER(length_of(*x), length_of(*y))
                                          : GP_ORDER(x->from, y->from);
}

static double distance(struct gp_interval a, struct gp_interval b)
{
    return fabs(log(gp_ratio(length_of(a), length_of(b))));
}

static struct gp_chosen_step *nearest(const gp_chosen_steps *chosen, struct gp_interval step)
{
    struct gp_chosen_step *best = chosen->items;
    GP_EACH (each, *chosen)
        best = distance(each->time, step) < distance(best->time, step) ? each : best;
    return best;
}

/* They lie evenly round the median, so their own median is the phase's. */
static size_t choose_typical(const intervals *steps, enum gp_phase phase, gp_chosen_steps *chosen)
{
    size_t count = GP_MIN(MOST_TYPICAL, steps->count / 2 + 1);
    count -= count > 1 && (steps->count - count) % 2;
    count += (steps->count - count) % 2;
    for (size_t i = 0; i < count; i++)
        *GP_ADD(*chosen) = (struct gp_chosen_step){
            phase, steps->items[(steps->count - count) / 2 + i], true, i == count / 2};
    return count;
}

static void choose_tails(const intervals *steps, enum gp_phase phase, uint64_t total,
                         gp_chosen_steps *chosen)
{
    uint64_t so_far = 0;
    size_t next = 0;
    GP_EACH (step, *steps) {
        so_far += length_of(*step);
        for (; next < GP_COUNT(tail_quantiles) && gp_ratio(so_far, total) >= tail_quantiles[next];
             next++) {
            if (distance(nearest(chosen, *step)->time, *step) > ALIKE)
                *GP_ADD(*chosen) = (struct gp_chosen_step){phase, *step};
        }
    }
}

static void weigh(const intervals *steps, uint64_t total, size_t typical, gp_chosen_steps *chosen)
{
    double shared = 0;
    GP_EACH (step, *steps) {
        struct gp_chosen_step *like = nearest(chosen, *step);
        *(like->typical ? &shared : &like->weight) += gp_ratio(length_of(*step), total);
    }
    for (size_t i = 0; i < typical; i++)
        chosen->items[i].weight = shared / (double)typical;
}

void gp_steps_choose(const struct gp_job *job, const struct gp_process *process,
                     enum gp_phase phase, gp_chosen_steps *chosen)
{
    intervals steps =
        steps_of(job, process, phase, process->phases[phase].step.count / MOST_CANDIDATES + 1);
    if (!steps.count)
        return;
    GP_SORT(steps, shortest_first);
    uint64_t total = 0;
    GP_EACH (step, steps)
        total += length_of(*step);
    gp_chosen_steps own = {0};
    size_t typical = choose_typical(&steps, phase, &own);
    assert(own.items);
    choose_tails(&steps, phase, total, &own);
    weigh(&steps, total, typical, &own);
    GP_MOVE_ALL(*chosen, own);
    free(own.items);
    free(steps.items);
}
