#include "simulator/tasks/slice.h"

static void index_operations(struct gp_slice *slice)
{
    const struct gp_step_excerpt *excerpt = slice->excerpt;
    GP_LIST(uint32_t) by_id = {0}; /* each stream's place, plus one */
    for (uint32_t i = 0; i < excerpt->operations.count; i++) {
        const struct gp_kept_operation *kept = gp_slice_kept(slice, i);
        uint32_t *known = GP_AT(by_id, kept->stream->id.n);
        if (!*known) {
            GP_ADD(slice->streams)->stream = kept->stream;
            *known = (uint32_t)slice->streams.count;
        }
        struct gp_slice_stream *stream = &slice->streams.items[*known - 1];
        uint32_t place = (uint32_t)stream->operations.count,
                 ahead = place ? stream->operations.items[place - 1] : GP_NOWHERE,
                 call = (uint32_t)gp_excerpt_find_call(excerpt, kept->launch);
        if (call == excerpt->calls.count || excerpt->calls.items[call].number != kept->launch)
            call = !kept->launch && place ? slice->operations[ahead].call : GP_NOWHERE;
        stream->overlaps |= place && gp_slice_kept(slice, ahead)->end > kept->start;
        slice->operations[i] = (struct gp_slice_operation){
            call, GP_NOWHERE, *known - 1, place, GP_NO_TASK, GP_NO_TASK, GP_NO_TASK};
        *GP_ADD(stream->operations) = i;
    }
    free(by_id.items);
    memset(slice->first_of_call, 0xff, excerpt->calls.count * sizeof *slice->first_of_call);
    for (uint32_t i = (uint32_t)excerpt->operations.count; i-- > 0;) {
        struct gp_slice_operation *operation = &slice->operations[i];
        if (operation->call == GP_NOWHERE)
            continue;
        operation->next_of_call = slice->first_of_call[operation->call];
        slice->first_of_call[operation->call] = i;
    }
}

/* The call, before `end_call`, of the operation that ends last by `time` on the step's GPU. */
static uint32_t last_launch_by(const struct gp_slice *slice, uint64_t time, uint32_t end_call)
{
    uint32_t call = GP_NOWHERE;
    uint64_t latest = 0;
    for (uint32_t i = 0; i < slice->excerpt->operations.count; i++) {
        const struct gp_kept_operation *kept = gp_slice_kept(slice, i);
        if (kept->end <= time && kept->end >= latest && slice->operations[i].call < end_call &&
            kept->stream->gpu->limits.id == slice->excerpt->process->step_device) {
            latest = kept->end;
            call = slice->operations[i].call;
        }
    }
    return call;
}

static uint64_t end_of_work(const struct gp_slice *slice, uint32_t call)
{
    uint64_t end = 0;
    for (uint32_t i = slice->first_of_call[call]; i != GP_NOWHERE;
         i = slice->operations[i].next_of_call)
        end = GP_MAX(end, gp_slice_kept(slice, i)->end);
    return end;
}

/* Where one step ends and the next begins. */
struct boundary {
    uint32_t end_call;
    uint64_t on_host, on_gpu, lead_ns;
};

/* `launch` is the last before the boundary, if there is one. A range that marks the steps may end
 * after its work has, and then the host's calls up to that time belong to it. */
static struct boundary boundary_at(const struct gp_slice *slice, uint64_t time, uint32_t launch)
{
    const struct gp_kept_call *calls = slice->excerpt->calls.items;
    uint64_t work_end = launch == GP_NOWHERE ? 0 : end_of_work(slice, launch);
    uint32_t end_call = launch + 1;
    if (work_end + GP_CLOCK_SLOP < time) {
        while (end_call < slice->excerpt->calls.count && calls[end_call].start < time &&
               end_of_work(slice, end_call) <= time)
            end_call++;
        uint64_t returned = end_call ? GP_MAX(time, calls[end_call - 1].end) : time;
        if (end_call == slice->excerpt->calls.count || calls[end_call].start >= time)
            return (struct boundary){end_call, returned, returned};
    }
    if (launch == GP_NOWHERE)
        return (struct boundary){end_call, calls[end_call].start, time};
    return (struct boundary){launch + 1, calls[launch].end, work_end,
                             work_end - GP_MIN(work_end, calls[launch].end)};
}

bool gp_slice_cut(struct gp_slice *slice, const struct gp_step_excerpt *excerpt,
                  struct gp_interval step, struct gp_task_graph *graph)
{
    *slice = (struct gp_slice){
        excerpt, graph,
        .operations = gp_allocate(excerpt->operations.count + 1, sizeof *slice->operations),
        .first_of_call = gp_allocate(excerpt->calls.count + 1, sizeof *slice->first_of_call)};
    index_operations(slice);
    uint32_t last = last_launch_by(slice, step.to, GP_NOWHERE);
    if (last == GP_NOWHERE || end_of_work(slice, last) <= step.from)
        return false;
    struct boundary from = boundary_at(slice, step.from, last_launch_by(slice, step.from, last)),
                    to = boundary_at(slice, step.to, last);
    if (from.end_call > last || from.on_gpu >= to.on_gpu)
        return false;
    slice->first_call = from.end_call;
    slice->end_call = to.end_call;
    slice->on_host = (struct gp_interval){from.on_host, to.on_host};
    slice->lead_ns = GP_MIN(from.lead_ns, to.lead_ns);
    uint64_t ns = step.to - step.from;
    for (uint32_t i = 0; i < excerpt->operations.count; i++)
        slice->streams.items[slice->operations[i].stream].count_in_slice +=
            gp_slice_holds(slice, slice->operations[i].call);
    graph->steps = GP_MAX(1, (to.on_gpu - from.on_gpu + ns / 2) / ns);
    graph->traced_ns = ns;
    graph->calibration =
        gp_calibration_of(&gp_slice_kept(slice, slice->first_of_call[last])->stream->gpu->limits);
    return true;
}

void gp_slice_free(struct gp_slice *slice)
{
    GP_EACH (stream, slice->streams)
        free(stream->operations.items);
    free(slice->streams.items);
    free(slice->waits.items);
    free(slice->operations);
    free(slice->first_of_call);
}

uint32_t gp_slice_ended_by(const struct gp_slice *slice, const struct gp_slice_stream *stream,
                           uint64_t time, uint32_t end_call)
{
    enum { MOST_BRANCHES = 32 };
    const uint32_t *operations = stream->operations.items;
    size_t begun = GP_COUNT_LEADING(each, stream->operations,
                                    gp_slice_kept(slice, *each)->start < time &&
                                        (slice->operations[*each].call < end_call ||
                                         slice->operations[*each].call == GP_NOWHERE));
    uint32_t best = GP_NOWHERE;
    for (size_t back = 1; back <= GP_MIN(begun, stream->overlaps ? MOST_BRANCHES : 2); back++) {
        uint64_t end = gp_slice_kept(slice, operations[begun - back])->end;
        if (end <= time && (best == GP_NOWHERE || end > gp_slice_kept(slice, best)->end))
            best = operations[begun - back];
    }
    return best;
}

void gp_slice_add_edge(struct gp_slice *slice, uint32_t operation, struct gp_task_edge edge)
{
    const struct gp_slice_operation *from = &slice->operations[operation];
    const struct gp_slice_stream *stream = &slice->streams.items[from->stream];
    size_t like = (size_t)from->place_in_stream + stream->count_in_slice;
    edge.from_step_before = from->last_task == GP_NO_TASK;
    if (edge.from_step_before && like < stream->operations.count)
        from = &slice->operations[stream->operations.items[like]];
    edge.from = from->last_task;
    if (edge.from != GP_NO_TASK)
        *GP_ADD(slice->graph->edges) = edge;
}
