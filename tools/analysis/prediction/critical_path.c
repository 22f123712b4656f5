#include "analysis/prediction/critical_path.h"

#include <math.h>

static const enum gp_part causes[] = {
    [GP_TASK_DISPATCH] = GP_IDLE_LAUNCH,       [GP_TASK_HOST_WORK] = GP_IDLE_HOST,
    [GP_TASK_BLOCKED] = GP_IDLE_BLOCKED,       [GP_TASK_COMPILING] = GP_IDLE_LOADING,
    [GP_TASK_PROFILER] = GP_IDLE_PROFILER,     [GP_TASK_LAUNCH] = GP_IDLE_LAUNCH,
    [GP_TASK_GRAPH_LAUNCH] = GP_IDLE_LAUNCH,   [GP_TASK_OTHER_CALL] = GP_IDLE_LAUNCH,
    [GP_TASK_ALLOCATION] = GP_IDLE_ALLOCATION, [GP_TASK_SYNC] = GP_IDLE_SYNC,
    [GP_TASK_KERNEL] = GP_PART_COMPUTE,        [GP_TASK_COPY] = GP_PART_COPIES,
    [GP_TASK_ARRIVAL] = GP_PART_COMMUNICATION, [GP_TASK_COLLECTIVE] = GP_PART_COMMUNICATION};

struct path {
    const struct gp_task_graph *graph;
    struct gp_timings timings;
    struct gp_critical_cycle cycle;
};

static struct path path_of(const struct gp_analysis *analysis, const struct gp_scenario *scenario)
{
    struct path path = {gp_simulator_median_graph(analysis->simulator, analysis->focus)};
    path.timings = gp_timings_of(path.graph, scenario);
    gp_schedule(path.graph, &path.timings, &path.cycle);
    return path;
}

static void free_path(struct path *path)
{
    gp_timings_free(&path->timings);
    free(path->cycle.links.items);
}

/* What a link adds: its task, and the delay before it. A negative delay comes off the task. */
struct link_time {
    double task_ns, gap_ns, unexplained_ns;
};

static struct link_time time_of(const struct path *path, const struct gp_path_link *link)
{
    double delay = path->timings.delay_ns[link->edge - path->graph->edges.items],
           usual = (double)path->graph->calibration->delivery_ns;
    return (struct link_time){fmax(0, path->timings.task_ns[link->task] + fmin(delay, 0)),
                              fmin(fmax(delay, 0), usual), fmax(delay - usual, 0)};
}

static struct gp_split split_of(const struct path *path)
{
    struct gp_split split = {0};
    GP_EACH (link, path->cycle.links) {
        struct link_time time = time_of(path, link);
        split.parts[causes[path->graph->tasks.items[link->task].kind]] +=
            gp_round_down(time.task_ns);
        split.parts[GP_IDLE_LAUNCH] += gp_round_down(time.gap_ns);
        split.parts[GP_IDLE_QUEUED] += gp_round_down(time.unexplained_ns);
    }
    return split;
}

/* The split's parts are rounded down link by link, so shares of their sum would add up to over 1.
 */
static double length_of(const struct path *path)
{
    double ns = 0;
    GP_EACH (link, path->cycle.links) {
        struct link_time time = time_of(path, link);
        ns += time.task_ns + time.gap_ns + time.unexplained_ns;
    }
    return ns;
}

struct gp_split gp_critical_split(const struct gp_analysis *analysis,
                                  const struct gp_scenario *scenario)
{
    struct path path = path_of(analysis, scenario);
    struct gp_split split = split_of(&path);
    /* Copies that run beside the kernels have left the graph. */
    if (path.timings.least_ns > (double)GP_OBSERVED(&split))
        split = (struct gp_split){{[GP_PART_COPIES] = gp_round_down(path.timings.least_ns)}};
    free_path(&path);
    return split;
}

struct tally {
    struct gp_analysis *analysis;
    GP_INDEXED(struct gp_path_row) rows[GP_PATH_VIEWS];
};

static struct gp_path_row *row_of(struct tally *tally, enum gp_path_view by, size_t id,
                                  const char *name)
{
    struct gp_path_row *row = GP_ROW_AT(tally->rows[by], id);
    row->by = by;
    row->name = row->name ? row->name : name;
    return row;
}

static void add_to(struct gp_path_row *row, struct gp_path_row more)
{
    row->critical_ns += more.critical_ns;
    row->host_ns += more.host_ns;
    row->slack_ns += more.slack_ns;
}

static void charge_operation(struct tally *tally, const struct gp_task *work,
                             struct gp_path_row time)
{
    struct gp_analysis *analysis = tally->analysis;
    const struct gp_node *source = work->source;
    if (work->kind != GP_TASK_COPY) {
        const struct gp_kernel_group *group = gp_kernel_row_of(analysis, work->kernel->id)->group;
        add_to(row_of(tally, GP_BY_KERNEL, group->rows.items[0]->id, group->short_name), time);
    }
    if (source && source->use.name)
        add_to(row_of(tally, GP_BY_OPERATOR, source->use.name,
                      gp_text(analysis->job, source->use.name)),
               time);
    const gp_module_rows *modules = &analysis->modules_by_node;
    if (!source || !source->module || source->module->id.n >= modules->count ||
        !modules->items[source->module->id.n])
        return;
    const struct gp_module_row *sum = &modules->items[source->module->id.n]->group->sum;
    add_to(row_of(tally, GP_BY_MODULE, sum->node->id.n, sum->path), time);
}

static struct gp_path_row *cause_row(struct tally *tally, enum gp_part cause)
{
    return row_of(tally, GP_BY_CAUSE, cause, gp_part_words[cause]);
}

/* The host's work of its own is no part of the operator that comes next. */
static void charge_link(struct tally *tally, const struct path *path,
                        const struct gp_path_link *link, double scale)
{
    const struct gp_task *tasks = path->graph->tasks.items, *task = &tasks[link->task];
    struct link_time time = time_of(path, link);
    bool on_host = gp_task_is_on_host(task);
    double ns = time.task_ns * scale, gap_ns = time.gap_ns * scale;
    add_to(cause_row(tally, causes[task->kind]),
           (struct gp_path_row){.critical_ns = ns, .host_ns = on_host ? ns : 0});
    cause_row(tally, GP_IDLE_LAUNCH)->critical_ns += gap_ns;
    cause_row(tally, GP_IDLE_QUEUED)->critical_ns += time.unexplained_ns * scale;
    if (!on_host)
        charge_operation(tally, task, (struct gp_path_row){.critical_ns = ns + gap_ns});
    else if (task->work != GP_NO_TASK && causes[task->kind] == GP_IDLE_LAUNCH)
        charge_operation(tally, &tasks[task->work],
                         (struct gp_path_row){.critical_ns = ns, .host_ns = ns});
}

static void charge_slack(struct tally *tally, const struct path *path)
{
    const struct gp_task_graph *graph = path->graph;
    uint8_t member = 0;
    bool *on_path = gp_allocate(graph->tasks.count, sizeof *on_path);
    GP_EACH (link, path->cycle.links) {
        on_path[link->task] = true;
        member = graph->tasks.items[link->task].member;
    }
    /* Ranks do the same work, so what is off the path on the others is not counted again. */
    for (size_t i = 0; i < graph->tasks.count; i++) {
        const struct gp_task *task = &graph->tasks.items[i];
        struct gp_path_row time = {.slack_ns = path->timings.task_ns[i] / (double)graph->steps};
        if (on_path[i] || task->member != member)
            continue;
        add_to(cause_row(tally, causes[task->kind]), time);
        if (!gp_task_is_on_host(task))
            charge_operation(tally, task, time);
    }
    free(on_path);
}

static int in_order(const void *a, const void *b)
{
    const struct gp_path_row *x = *(struct gp_path_row *const *)a,
                             *y = *(struct gp_path_row *const *)b;
    return x->by != y->by                     ? GP_ORDER(x->by, y->by)
           : x->critical_ns != y->critical_ns ? GP_ORDER(y->critical_ns, x->critical_ns)
           : x->slack_ns != y->slack_ns       ? GP_ORDER(y->slack_ns, x->slack_ns)
                                              : strcmp(x->name, y->name);
}

static void list_rows(struct gp_analysis *analysis, struct tally *tally, double step_ns)
{
    analysis->critical_path = (gp_path_rows){0};
    for (enum gp_path_view by = 0; by < GP_PATH_VIEWS; by++) {
        GP_EACH (row, tally->rows[by].rows) {
            (*row)->share = (*row)->critical_ns / step_ns;
            if ((*row)->critical_ns + (*row)->slack_ns >= 1)
                *GP_ADD(analysis->critical_path) = *row;
            gp_pool_keep(&analysis->pool, *row);
        }
        free(tally->rows[by].rows.items);
        free(tally->rows[by].by_id.items);
    }
    GP_SORT(analysis->critical_path, in_order);
    gp_pool_keep(&analysis->pool, analysis->critical_path.items);
}

static int by_start(const void *a, const void *b)
{
    const struct gp_path_span *x = a, *y = b;
    return x->start != y->start ? GP_ORDER(x->start, y->start) : GP_ORDER(x->end, y->end);
}

static void join_neighbours(struct gp_prediction_row *prediction)
{
    size_t count = 0;
    GP_EACH (span, prediction->path) {
        struct gp_path_span *last = count ? &prediction->path.items[count - 1] : NULL;
        if (last && last->process == span->process && last->cause == span->cause && !span->inferred)
            last->end = GP_MAX(last->end, span->end);
        else
            prediction->path.items[count++] = *span;
    }
    prediction->path.count = count;
}

static void list_spans(struct gp_analysis *analysis, const struct path *path)
{
    struct gp_prediction_row *prediction = analysis->prediction;
    uint64_t inferred = 0;
    memset(&prediction->path, 0, sizeof prediction->path);
    GP_EACH (link, path->cycle.links) {
        const struct gp_task *task = &path->graph->tasks.items[link->task];
        inferred += link->edge->inferred;
        if (task->start < task->end || link->edge->inferred)
            *GP_ADD(prediction->path) = (struct gp_path_span){
                task->process, task->start, task->end, causes[task->kind], link->edge->inferred};
    }
    GP_SORT(prediction->path, by_start);
    join_neighbours(prediction);
    gp_pool_keep(&analysis->pool, prediction->path.items);
    prediction->inferred_path_share = gp_ratio(inferred, path->cycle.links.count);
}

void gp_critical_path_join(struct gp_analysis *analysis, const struct gp_scenario *scenario,
                           double step_ns)
{
    struct path path = path_of(analysis, scenario);
    double path_ns = length_of(&path);
    struct tally tally = {analysis};
    if (path_ns >= 1) {
        GP_EACH (link, path.cycle.links)
            charge_link(&tally, &path, link, step_ns / path_ns);
        charge_slack(&tally, &path);
    }
    list_rows(analysis, &tally, step_ns);
    list_spans(analysis, &path);
    free_path(&path);
}
