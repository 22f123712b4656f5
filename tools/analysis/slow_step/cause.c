#include "analysis/slow_step/cause.h"

#include "analysis/slow_step/differences.h"

enum { MOST_ROWS = 20, SMALLEST_PART = 200 };

/* One process, by the time that it added itself. Waiting for the others is not that. */
struct suspect {
    const struct gp_process *process;
    struct gp_split excess;
    uint64_t own_ns;
    struct gp_idle_function function;
};

struct inquiry {
    struct gp_analysis *analysis;
    struct gp_slow_mark mark;
    uint64_t excess_ns;
    gp_step_differences rows;
    struct suspect worst;
    size_t guilty, waiting; /* processes */
};

static const struct gp_process *finder_of(const struct gp_job *job)
{
    const struct gp_process *finder = NULL;
    GP_EACH (process, job->processes) {
        const struct gp_slow_mark *mark = &(*process)->input->slow;
        if (mark->end && (!finder || mark->found_here > finder->input->slow.found_here))
            finder = *process;
    }
    return finder;
}

static struct gp_slow_mark on_common_clock(const struct gp_process *finder)
{
    struct gp_slow_mark mark = finder->input->slow;
    uint64_t *times[] = {&mark.start, &mark.end, &mark.normal_from, &mark.normal_to};
    for (size_t i = 0; i < GP_COUNT(times); i++)
        *times[i] = gp_moved(*times[i], finder->clock.offset);
    return mark;
}

static bool examine(struct inquiry *inquiry, struct gp_process *process)
{
    struct gp_slow_mark own = inquiry->mark, *mark = &own;
    /* Its ring may have lost the first of the normal steps. With none, all would seem to be new. */
    uint64_t step_ns = GP_MAX((own.normal_to - own.normal_from) / own.normal_steps, 1);
    if (process->begin > own.normal_from) {
        own.normal_steps = (own.normal_to - GP_MIN(own.normal_to, process->begin)) / step_ns;
        own.normal_from = own.normal_to - own.normal_steps * step_ns;
    }
    if (!own.normal_steps || process->end < own.start)
        return true;
    struct suspect suspect = {process};
    size_t first = inquiry->rows.count;
    bool ok =
        gp_step_differences_of(inquiry->analysis, process, mark, &inquiry->rows, &suspect.function);
    for (size_t i = first; i < inquiry->rows.count; i++)
        suspect.excess.parts[inquiry->rows.items[i]->part] += inquiry->rows.items[i]->excess_ns;
    uint64_t waiting = suspect.excess.parts[GP_PART_COMMUNICATION];
    suspect.own_ns = gp_split_sum(&suspect.excess, 0, GP_PART_COUNT) - waiting;
    /* A helper that only waits in a range of its own is no suspect beside one that has a GPU. */
    if (!process->last_kernel && finder_of(inquiry->analysis->job)->last_kernel)
        return ok;
    inquiry->guilty += suspect.own_ns >= inquiry->excess_ns / 2;
    inquiry->waiting += waiting >= inquiry->excess_ns / 2;
    if (!inquiry->worst.process || suspect.own_ns > inquiry->worst.own_ns)
        inquiry->worst = suspect;
    return ok;
}

static int most_excess_first(const void *a, const void *b)
{
    const struct gp_step_difference *x = *(struct gp_step_difference *const *)a,
                                    *y = *(struct gp_step_difference *const *)b;
    return x->excess_ns != y->excess_ns ? GP_ORDER(y->excess_ns, x->excess_ns)
           : x->process != y->process   ? GP_ORDER(x->process->index, y->process->index)
                                        : strcmp(x->what, y->what);
}

/* The largest row of the worst process's largest part, or of communication. NULL if there is none.
 */
static struct gp_step_difference **leading_row(const struct inquiry *inquiry)
{
    struct gp_split excess = inquiry->worst.excess;
    if (inquiry->guilty)
        excess.parts[GP_PART_COMMUNICATION] = 0;
    enum gp_part part = gp_split_largest(&excess, 0, GP_PART_COUNT);
    GP_EACH (row, inquiry->rows)
        if ((*row)->process == inquiry->worst.process && (*row)->part == part)
            return row;
    return NULL;
}

static void say_where(char **text, const struct gp_job *job, const struct gp_step_difference *row)
{
    char *range = gp_range_path(job, row->range);
    if (row->operator)
        gp_append(text, ", for %s", gp_text(job, row->operator));
    if (range)
        gp_append(text, ", in the range %s", range);
    if (row->site)
        gp_append(text, ", %s %s",
                  row->part == GP_IDLE_HOST || row->part == GP_IDLE_BLOCKED ? "before" : "at",
                  row->site->text);
    gp_append(text, ".");
    free(range);
}

static void say_cause(char **text, const struct inquiry *inquiry,
                      const struct gp_step_difference *row)
{
    const struct gp_job *job = inquiry->analysis->job;
    const struct suspect *worst = &inquiry->worst;
    uint64_t part_ns = worst->excess.parts[row->part];
    bool is_work = row->part < GP_FIRST_IDLE;
    if (row->excess_ns < part_ns / 2)
        gp_append(text, " %s of the extra time is %s, in many places. The largest part (%s) is %s",
                  GP_TIME(part_ns), gp_part_words[row->part], GP_TIME(row->excess_ns), row->what);
    else if (!is_work && row->part != GP_PART_UNOBSERVED && worst->process->last_kernel)
        gp_append(text, " The GPU was idle %s longer than normal. The cause is %s",
                  GP_TIME(row->excess_ns), row->what);
    else
        gp_append(text, " %s of the extra time is %s", GP_TIME(row->excess_ns), row->what);
    say_where(text, job, row);
    if (is_work && !row->normal_ns)
        gp_append(text, " Normal steps do not run it.");
    else if (is_work && (double)row->slow_count > 1.5 * row->normal_count + 1)
        gp_append(text, " It ran %s times, against %.3g in a normal step.",
                  GP_NUMBER(row->slow_count), row->normal_count);
    const struct gp_site *frame =
        gp_catalog_get(job->catalog, GP_KIND_site, worst->function.python);
    if (!is_work && worst->function.ns >= part_ns / 2 && frame->file)
        gp_append(text, " Samples show the host in %s at %s:%d.", gp_text(job, frame->function),
                  basename(gp_text(job, frame->file)), (int)frame->line);
}

static void say_who(char **text, const struct inquiry *inquiry)
{
    const struct gp_process *process = inquiry->worst.process;
    size_t others = inquiry->guilty - (inquiry->guilty > 0);
    if (!inquiry->guilty && inquiry->waiting) {
        gp_append(text, " No rank in this snapshot was late, so look at the network, or at a rank "
                        "that is not here.");
    } else if (inquiry->analysis->job->processes.count > 1) {
        gp_append(text, " That was in %s %ld", process->rank < 0 ? "process" : "rank",
                  process->rank < 0 ? (long)process->input->pid : process->rank);
        const char *host = gp_process_meta(inquiry->analysis->job, process, "host");
        gp_append(text, "%s%s.", host ? " on " : "", host ? host : "");
        if (others)
            gp_append(text, " Other ranks that also lost time outside communication: %zu.", others);
        if (inquiry->waiting)
            gp_append(text, " Ranks that waited in communication: %zu.", inquiry->waiting);
    }
}

/* The cause comes first, since ranks that waited for it have as much excess. */
static void keep_rows(struct inquiry *inquiry, struct gp_step_difference **leading)
{
    gp_step_differences *rows = &inquiry->rows;
    if (leading) {
        struct gp_step_difference *first = *leading;
        memmove(rows->items + 1, rows->items,
                (size_t)(leading - rows->items) * sizeof(struct gp_step_difference *));
        rows->items[0] = first;
    }
    while (rows->count > MOST_ROWS || (rows->count > 1 && rows->items[rows->count - 1]->excess_ns <
                                                              inquiry->excess_ns / SMALLEST_PART))
        free(rows->items[--rows->count]);
    GP_KEEP_TABLE(inquiry->analysis, gp_step_difference, *rows);
}

static void conclude(struct inquiry *inquiry, struct gp_kept_step *step)
{
    GP_SORT(inquiry->rows, most_excess_first);
    struct gp_step_difference **leading = leading_row(inquiry);
    step->summary = gp_format(
        "A step at %s took %s, %.1f times the median of %s.",
        gp_moment_words(inquiry->analysis->job, step->start_ns).text, GP_TIME(step->duration_ns),
        gp_ratio(step->duration_ns, step->median_ns), GP_TIME(step->median_ns));
    if (leading) {
        step->process = (*leading)->process;
        step->cause = (*leading)->cause;
        say_cause(&step->summary, inquiry, *leading);
        say_who(&step->summary, inquiry);
    } else {
        gp_append(&step->summary,
                  inquiry->worst.process
                      ? " The snapshot does not show what differed."
                      : " The ring had overwritten the steps before it; raise GPUPROBE_RING_SIZE.");
    }
    gp_pool_keep(&inquiry->analysis->pool, step->summary);
    keep_rows(inquiry, leading);
}

bool gp_slow_step_join(struct gp_analysis *analysis)
{
    const struct gp_job *job = analysis->job;
    const struct gp_process *finder = gp_options_narrow(&job->options) ? NULL : finder_of(job);
    struct gp_kept_step **slot = GP_POOL_NEW(&analysis->pool, struct gp_kept_step *);
    struct inquiry inquiry = {analysis};
    GP_ADD_ROWS(&analysis->tables, gp_kept_step, slot, finder != NULL);
    if (!finder) {
        keep_rows(&inquiry, NULL);
        return true;
    }
    inquiry.mark = on_common_clock(finder);
    const struct gp_slow_mark *mark = &inquiry.mark;
    *(*slot = GP_POOL_NEW(&analysis->pool, struct gp_kept_step)) = (struct gp_kept_step){
        finder, mark->start, mark->end - mark->start, mark->median_ns, mark->normal_steps};
    inquiry.excess_ns = (*slot)->duration_ns - GP_MIN((*slot)->duration_ns, mark->median_ns);
    bool ok = true;
    GP_EACH (process, job->processes)
        ok = ok && examine(&inquiry, *process);
    conclude(&inquiry, *slot);
    return ok;
}
