#include "simulator/changes.h"

#include "tables/costs.h"

#include <math.h>

/* A framework may take this long to get from one launch to the next. */
#define BRIEF GP_MS

static bool is_inside(const struct gp_node *node, const struct gp_node *module)
{
    for (const struct gp_node *each = node->module; each; each = gp_outer_module(each))
        if (each == module)
            return true;
    return false;
}

static bool selects_kernel(const struct gp_step_change *change, const struct gp_task *task)
{
    bool by_source = change->operator_name || change->module || change->recomputed;
    const struct gp_node *source = task->source;
    if (task->kind == GP_TASK_COPY
            ? !by_source || change->kernel || change->traits
            : task->kind != GP_TASK_KERNEL && (task->kind != GP_TASK_COLLECTIVE || !change->kernel))
        return false;
    return (!change->kernel || task->kernel == change->kernel) &&
           (!change->traits || (task->kernel->traits & change->traits) == change->traits) &&
           (!by_source ||
            (source && (!change->operator_name || source->use.name == change->operator_name) &&
             (!change->recomputed || source->use.recomputed) &&
             (!change->module || is_inside(source, change->module))));
}

static bool crosses_bus(const struct gp_task *task)
{
    return task->kind == GP_TASK_COPY && gp_copy_crosses_the_bus(task->copy_kind);
}

/* A backward pass has no Python stack, and is the modules' work. */
static bool is_outside_modules(const struct gp_node *source)
{
    return source && source->python && !source->in_module;
}

static bool selects_operation(const struct gp_step_change *change, const struct gp_task *task)
{
    switch (change->target) {
    case GP_TARGET_KERNELS:
        return selects_kernel(change, task);
    case GP_TARGET_COPIES:
        return task->kind == GP_TASK_COPY;
    case GP_TARGET_PAGEABLE_COPIES:
        return crosses_bus(task) && task->pageable && task->bytes > GP_TINY_COPY;
    case GP_TARGET_SERIAL_COPIES:
        return crosses_bus(task) && task->bytes > GP_TINY_COPY;
    case GP_TARGET_DOWNLOADS:
        return task->kind == GP_TASK_COPY && task->copy_kind == GP_DOWNLOAD &&
               task->bytes > GP_TINY_COPY;
    case GP_TARGET_TINY_COPIES:
        return crosses_bus(task) && task->bytes <= GP_TINY_COPY;
    case GP_TARGET_LAUNCHES:
        return !task->in_graph && !(change->in_modules && is_outside_modules(task->source)) &&
               !(crosses_bus(task) && task->pageable);
    case GP_TARGET_STRAGGLERS:
        return task->kind == GP_TASK_ARRIVAL && task->collective;
    case GP_TARGET_NETWORK:
        return task->kind == GP_TASK_COLLECTIVE;
    default:
        return false;
    }
}

static bool is_launching(const struct gp_task *task, const struct gp_task *work)
{
    return task->kind == GP_TASK_DISPATCH || task->kind == GP_TASK_LAUNCH ||
           task->kind == GP_TASK_OTHER_CALL ||
           (task->kind == GP_TASK_HOST_WORK && task->ns < BRIEF && !crosses_bus(work));
}

/* `work` is the operation that the task leads to. */
static bool selects_host_task(const struct gp_step_change *change, const struct gp_task *task,
                              const struct gp_task *work)
{
    switch (change->target) {
    case GP_TARGET_KERNELS:
        return change->fuses && is_launching(task, work) && selects_operation(change, work);
    case GP_TARGET_LAUNCHES:
        return is_launching(task, work) && selects_operation(change, work);
    case GP_TARGET_PAGEABLE_COPIES:
    case GP_TARGET_SERIAL_COPIES:
        /* The host goes on to read what it has downloaded, so only uploads lose their wait. */
        return (task->kind == GP_TASK_LAUNCH ||
                (task->kind == GP_TASK_SYNC && work->start < task->end &&
                 (work->copy_kind == GP_UPLOAD || change->target == GP_TARGET_SERIAL_COPIES))) &&
               selects_operation(change, work);
    case GP_TARGET_DISPATCH:
        return is_launching(task, work);
    case GP_TARGET_DOWNLOADS:
    case GP_TARGET_TINY_COPIES:
        return (is_launching(task, work) ||
                (task->kind == GP_TASK_SYNC && work->start < task->end)) &&
               selects_operation(change, work);
    case GP_TARGET_SYNCS:
        return task->kind == GP_TASK_SYNC &&
               (!change->site || !task->site || task->site == change->site);
    case GP_TARGET_ALLOCATIONS:
        return task->kind == GP_TASK_ALLOCATION;
    case GP_TARGET_COMPILING:
        return task->kind == GP_TASK_COMPILING;
    case GP_TARGET_INPUT:
        return task->kind == GP_TASK_BLOCKED || (task->kind == GP_TASK_HOST_WORK &&
                                                 crosses_bus(work) && work->copy_kind == GP_UPLOAD);
    case GP_TARGET_BLOCKED:
        return task->kind == GP_TASK_BLOCKED;
    case GP_TARGET_HOST_WORK:
        return task->kind == GP_TASK_HOST_WORK;
    case GP_TARGET_HOST:
        return task->kind != GP_TASK_SYNC && task->kind != GP_TASK_BLOCKED;
    default:
        return false;
    }
}

static bool selects(const struct gp_task_graph *graph, const struct gp_step_change *change,
                    const struct gp_task *task)
{
    if (!gp_task_is_on_host(task))
        return selects_operation(change, task);
    return selects_host_task(change, task,
                             task->work == GP_NO_TASK ? task : &graph->tasks.items[task->work]);
}

bool gp_change_matches(const struct gp_task_graph *graph, const struct gp_step_change *change)
{
    GP_EACH (task, graph->tasks)
        if (selects(graph, change, task))
            return true;
    return false;
}

struct editor {
    const struct gp_task_graph *graph;
    struct gp_timings *timings;
    double copying_ns[GP_COPY_KINDS]; /* of copies that have left their streams */
};

/* Takes a share off the delays after edges of one kind, as far as they exceed `least`. */
static void shorten_edges(struct editor *editor, uint32_t task, enum gp_edge_kind kind,
                          double saved, double least)
{
    const struct gp_task_graph *graph = editor->graph;
    for (uint32_t i = graph->tasks.items[task].first_edge; i < gp_graph_edges_end(graph, task); i++)
        if (graph->edges.items[i].kind == kind && editor->timings->delay_ns[i] > least)
            editor->timings->delay_ns[i] -= saved * (editor->timings->delay_ns[i] - least);
}

static void remove_edges(struct editor *editor, uint32_t task, enum gp_edge_kind kind)
{
    const struct gp_task_graph *graph = editor->graph;
    for (uint32_t i = graph->tasks.items[task].first_edge; i < gp_graph_edges_end(graph, task); i++)
        if (graph->edges.items[i].kind == kind)
            editor->timings->delay_ns[i] = -INFINITY;
}

static void change_host_task(struct editor *editor, uint32_t index, enum gp_target target,
                             double saved)
{
    const struct gp_task *task = &editor->graph->tasks.items[index];
    bool waits = task->kind == GP_TASK_SYNC || target == GP_TARGET_ALLOCATIONS;
    editor->timings->task_ns[index] *= 1 - saved;
    if (waits && saved > 0)
        remove_edges(editor, index, GP_EDGE_SYNC);
    if (target == GP_TARGET_LAUNCHES && saved > 0)
        remove_edges(editor, index, GP_EDGE_QUEUE);
}

static void change_operation(struct editor *editor, uint32_t index,
                             const struct gp_step_change *change, double saved)
{
    const struct gp_calibration *usual = editor->graph->calibration;
    const struct gp_task *task = &editor->graph->tasks.items[index];
    double *ns = &editor->timings->task_ns[index],
           pinned_ns = fmin(*ns, (double)task->bytes / usual->pinned_bytes_per_ns);
    switch (change->target) {
    case GP_TARGET_LAUNCHES:
        /* A node is fetched while the one before it runs, which hides the gap after a brief one. */
        shorten_edges(editor, index, GP_EDGE_STREAM, 1,
                      fmin((double)usual->kernel_gap_ns, *ns / 64));
        shorten_edges(editor, index, GP_EDGE_LAUNCH, 1, (double)usual->launch_latency_ns);
        *ns -= fmin(usual->traced_node_gap_ns, *ns / 12);
        break;
    case GP_TARGET_TINY_COPIES:
        shorten_edges(editor, index, GP_EDGE_STREAM, saved, 0);
        shorten_edges(editor, index, GP_EDGE_LAUNCH, saved, 0);
        *ns -= saved * (*ns - pinned_ns);
        break;
    case GP_TARGET_DOWNLOADS:
        shorten_edges(editor, index, GP_EDGE_STREAM, saved, 0);
        shorten_edges(editor, index, GP_EDGE_LAUNCH, saved, 0);
        *ns *= 1 - saved;
        break;
    case GP_TARGET_PAGEABLE_COPIES:
        shorten_edges(editor, index, GP_EDGE_STREAM, saved, (double)usual->queued_gap_ns);
        *ns -= saved * (*ns - pinned_ns);
        break;
    case GP_TARGET_SERIAL_COPIES:
        shorten_edges(editor, index, GP_EDGE_STREAM, saved, 0);
        editor->copying_ns[task->copy_kind] += *ns;
        *ns *= 1 - saved;
        break;
    case GP_TARGET_STRAGGLERS:
        *ns *= 1 - saved;
        remove_edges(editor, index + 1, GP_EDGE_PEER);
        editor->timings->ranks_are_even = true;
        break;
    default:
        if (change->fuses)
            shorten_edges(editor, index, GP_EDGE_STREAM, saved, 0);
        *ns *= 1 - saved;
    }
}

/* A pool that gives its memory back does so inside a synchronisation. */
static void keep_pool(struct editor *editor, double saved)
{
    double usual = (double)editor->graph->calibration->launch_call_ns;
    for (size_t i = 0; i < editor->graph->tasks.count; i++)
        if (editor->graph->tasks.items[i].kind == GP_TASK_SYNC &&
            editor->timings->task_ns[i] > usual)
            editor->timings->task_ns[i] -= saved * (editor->timings->task_ns[i] - usual);
}

/* Changes to one kind of kernel may be thousands, so they are applied in one pass. */
static bool is_by_kernel_alone(const struct gp_step_change *change)
{
    return change->target == GP_TARGET_KERNELS && change->kernel && !change->traits &&
           !change->operator_name && !change->module && !change->recomputed && !change->fuses;
}

static void change_kernels(struct editor *editor, const gp_step_changes *changes,
                           enum gp_outlook outlook)
{
    GP_LIST(double) saved = {0}; /* by kernel type */
    GP_EACH (change, *changes) {
        if (!is_by_kernel_alone(change))
            continue;
        double *share = GP_AT(saved, change->kernel->id.n);
        *share = 1 - (1 - *share) * (1 - change->saved[outlook]);
    }
    for (size_t i = 0; saved.count && i < editor->graph->tasks.count; i++) {
        const struct gp_task *task = &editor->graph->tasks.items[i];
        if ((task->kind == GP_TASK_KERNEL || task->kind == GP_TASK_COLLECTIVE) &&
            task->kernel->id.n < saved.count)
            editor->timings->task_ns[i] *= 1 - saved.items[task->kernel->id.n];
    }
    free(saved.items);
}

static void apply(struct editor *editor, const struct gp_step_change *change,
                  enum gp_outlook outlook)
{
    /* Guards and graph breaks can cost the host as much as the launches that compiling removes. */
    static const double despite_compiling[GP_OUTLOOKS] = {0, 0.8, 1};
    const struct gp_task_graph *graph = editor->graph;
    double saved = change->saved[outlook],
           on_host = change->compiles ? saved * despite_compiling[outlook] : saved;
    for (uint32_t i = 0; i < graph->tasks.count; i++) {
        const struct gp_task *task = &graph->tasks.items[i];
        if (!selects(graph, change, task))
            continue;
        if (gp_task_is_on_host(task))
            change_host_task(editor, i, change->target, on_host);
        else
            change_operation(editor, i, change, saved);
    }
    if (change->target == GP_TARGET_ALLOCATIONS && graph->uses_pool)
        keep_pool(editor, saved);
}

void gp_changes_apply(const struct gp_task_graph *graph, const gp_step_changes *changes,
                      enum gp_outlook outlook, struct gp_timings *timings)
{
    struct editor editor = {graph, timings};
    change_kernels(&editor, changes, outlook);
    /* Copies leave their streams last, at the speed that the other changes have given them. */
    for (int overlapping = 0; overlapping <= 1; overlapping++)
        GP_EACH (change, *changes)
            if (!is_by_kernel_alone(change) &&
                (change->target == GP_TARGET_SERIAL_COPIES) == overlapping)
                apply(&editor, change, outlook);
    timings->least_ns = fmax(editor.copying_ns[GP_UPLOAD], editor.copying_ns[GP_DOWNLOAD]) /
                        (double)gp_graph_members(graph);
}
