#include "output/viewers/scene.h"

#include "input/import/cupti_terms.h"
#include "output/viewers/levels.h"
#include "timeline/projection.h"

#include <inttypes.h>

enum { ARROW_SLOTS = 1 << 17 };

/* Shorter gaps are the launch overhead between most kernels, and would double the file. */
#define GAP_WORTH_DRAWING (20 * GP_US)

#define ARGUMENTS(array) .arguments = (array), .argument_count = GP_COUNT(array)

/* One that has begun at a call, and has yet to reach an operation. */
struct arrow {
    uint64_t call, number;
    const struct gp_track *track;
};

struct scene {
    const struct gp_report *report;
    struct gp_tracks tracks;
    struct gp_projector projector;
    struct gp_lanes lanes;
    gp_levels levels;
    struct arrow *arrows; /* by the low bits of the call's number */
    uint64_t arrow_count;
};

/* A range between its beginning and its end. */
struct open_range {
    struct gp_track *track;
    struct gp_argument payload;
};

static const char *text_of(const struct scene *scene, uint64_t id)
{
    return gp_text(scene->report->analysis->job, id);
}

/* `lane` is any of the thread's. */
static struct gp_track_set *own_set(struct scene *scene, const struct gp_lane *lane)
{
    struct gp_track_set *set =
        gp_tracks_set(&scene->tracks, GP_THREAD_TRACK, lane->key.id, NULL, 0);
    if (!set->name) {
        set->name = gp_format("%s", lane->name ? text_of(scene, lane->name) : "thread");
        set->thread_track = gp_tracks_take(&scene->tracks, set, 0, 0)->id;
    }
    return set;
}

/* Named "python 4242 topic", and then by the domain if there is one. */
static struct gp_track_set *thread_set(struct scene *scene, enum gp_track_kind kind,
                                       const struct gp_lane *lane, const char *topic,
                                       uint64_t domain)
{
    struct gp_track_set *set = gp_tracks_set(&scene->tracks, kind, lane->key.id, topic, domain);
    if (!set->name) {
        const struct gp_track_set *own = own_set(scene, lane);
        set->name = gp_format("%s %" PRIu64 " %s%s%s", own->name, lane->key.id, topic,
                              domain ? " " : "", text_of(scene, domain));
        set->thread_track = own->thread_track;
    }
    return set;
}

/* Pushes nest only within their domain, so each domain has a track. */
static struct gp_track *nesting_track(struct scene *scene, const struct gp_lane *lane,
                                      uint64_t domain)
{
    return gp_tracks_take(&scene->tracks,
                          domain ? thread_set(scene, GP_BESIDE_THREAD, lane, "NVTX", domain)
                                 : own_set(scene, lane),
                          0, 0);
}

static struct gp_track_set *job_set(struct scene *scene, const char *topic)
{
    struct gp_track_set *set = gp_tracks_set(&scene->tracks, GP_JOB_TRACK, 0, topic, 0);
    if (!set->name)
        set->name = gp_format("%s", topic);
    return set;
}

static void draw_call(struct scene *scene, const struct gp_span *span)
{
    const struct gp_call_event *call = span->event->call;
    const char *name = text_of(scene, call->type->name), *version = strstr(name, "_v");
    char *plain =
        scene->tracks.canvas->torch_names && version && strspn(version + 2, "0123456789") >= 4
            ? gp_format("%.*s", (int)(version - name), name)
            : NULL;
    enum gp_call_class class = call->type->class;
    bool launches = class == GP_CALL_LAUNCH || class == GP_CALL_COPY || class == GP_CALL_ASYNC_COPY;
    const struct gp_call_site *site = call->context->site;
    const struct gp_argument arguments[] = {{"result", gp_maybe(call->result, call->result)},
                                            {"site", gp_string(site ? site->text : NULL)}};
    struct gp_slice slice = {.category = call->type->of_driver ? "cuda_driver" : "cuda_runtime",
                             plain ? plain : name,
                             call->start,
                             call->end,
                             ARGUMENTS(arguments),
                             gp_maybe(call->correlation != GP_UNCORRELATED, call->correlation),
                             launches ? ++scene->arrow_count : 0};
    const struct gp_track *track = gp_tracks_draw(
        &scene->tracks, thread_set(scene, GP_CALL_TRACK, span->lane, "CUDA calls", 0), slice);
    scene->arrows[call->number % ARROW_SLOTS] = (struct arrow){call->number, slice.arrow, track};
    free(plain);
}

static struct gp_track_set *stream_set(struct scene *scene, const struct gp_gpu_stream *stream)
{
    uint64_t device = stream->gpu->limits.id, id = stream->key.id;
    struct gp_track_set *set = gp_tracks_set(&scene->tracks, GP_STREAM_TRACK, device, NULL, id);
    if (!set->name) {
        set->name = gp_format("GPU %" PRIu64 " stream %" PRIu64, device, id);
        if (stream->name)
            gp_append(&set->name, " (%s)", text_of(scene, stream->name));
    }
    return set;
}

static void draw_kernel(struct scene *scene, struct gp_slice slice)
{
    const struct gp_kernel_row *row = slice.kernel;
    uint64_t graph = slice.operation->record->graph;
    bool in_full = scene->tracks.canvas->torch_names || scene->report->full_names;
    const struct gp_argument arguments[] = {
        {"full name", gp_string(in_full ? NULL : row->name)},
        {"bound", gp_string(gp_bound_names[row->bound])},
        {"basis", gp_string(gp_basis_names[row->basis])},
        {"sm_throughput", gp_real(row->sm_throughput)},
        {"memory_throughput", gp_real(row->memory_throughput)},
        {"theoretical_occupancy", gp_real(row->occupancy.theoretical)},
        {"achieved_occupancy", gp_real(row->occupancy.achieved)},
        {"registers per thread", gp_maybe(row->shape.registers, row->shape.registers)},
        {"shared memory", gp_whole(row->shared_bytes)},
        {"graph id", gp_maybe(graph, graph)},
    };
    slice.category = "kernel";
    slice.name = in_full ? row->name : row->short_name;
    slice.arguments = arguments;
    slice.argument_count = GP_COUNT(arguments);
    gp_tracks_draw(&scene->tracks, stream_set(scene, slice.operation->stream), slice);
}

static void draw_copy(struct scene *scene, struct gp_slice slice)
{
    static const char *const ways[] = {"Unknown", "HtoD", "DtoH", "DtoD", "PtoP", "HtoH"};
    static const char *const memories[] = {"Unknown", "Pageable", "Pinned", "Device", "Managed"};
    const struct gp_gpu_operation *work = &slice.operation->work;
    const struct gp_copy *copy = (const struct gp_copy *)slice.operation->record;
    uint64_t graph = slice.operation->record->graph;
    char name[64] = "Memset";
    if (work->copy_kind != GP_FILLS)
        snprintf(name, sizeof name, "Memcpy %s (%s -> %s)", ways[work->copy_kind],
                 memories[copy->from_memory < GP_COUNT(memories) ? copy->from_memory : 0],
                 memories[copy->to_memory < GP_COUNT(memories) ? copy->to_memory : 0]);
    const struct gp_argument arguments[] = {
        {"bytes", gp_whole(work->bytes)},
        {"memory bandwidth (GB/s)", gp_real(gp_ratio(work->bytes, slice.end - slice.start))},
        {"graph id", gp_maybe(graph, graph)},
    };
    slice.category = work->copy_kind == GP_FILLS ? "gpu_memset" : "gpu_memcpy";
    slice.name = name;
    slice.arguments = arguments;
    slice.argument_count = GP_COUNT(arguments);
    gp_tracks_draw(&scene->tracks, stream_set(scene, slice.operation->stream), slice);
}

static void draw_operation(struct scene *scene, const struct gp_operation_event *operation)
{
    const struct gp_gpu_operation *work = &operation->work;
    struct gp_slice slice = {
        .start = work->start,
        work->end,
        .correlation = gp_whole(operation->record->correlation),
        .operation = operation,
        work->kernel ? gp_kernel_row_of(scene->report->analysis, work->kernel->id) : NULL};
    if (work->kernel && !slice.kernel)
        return;
    /* Viewers drop an arrow that points back in time, as when the GPU's clock is a little ahead. */
    const struct gp_call_event *launch = operation->edges.launch;
    struct arrow *arrow = launch ? &scene->arrows[launch->number % ARROW_SLOTS] : NULL;
    if (arrow && arrow->call == launch->number && launch->start <= work->start) {
        slice.arrow = arrow->number;
        slice.launch_track = arrow->track;
        slice.launch_start = launch->start;
        arrow->number = 0;
    }
    (slice.kernel ? draw_kernel : draw_copy)(scene, slice);
    gp_projector_operation(&scene->projector, operation);
}

static struct gp_argument payload_of(const struct gp_nvtx *record)
{
    double real;
    memcpy(&real, &record->payload, sizeof real);
    if (record->payload_type == GP_UNSIGNED && record->payload > INT64_MAX)
        return (struct gp_argument){"payload", gp_real((double)record->payload)};
    return (struct gp_argument){"payload", record->payload_type == GP_DOUBLE
                                               ? gp_real(real)
                                               : gp_maybe(record->payload_type, record->payload)};
}

static const char *range_name(const struct scene *scene, uint64_t name)
{
    return name ? text_of(scene, name) : "(no name)";
}

static struct gp_slice range_slice(const struct scene *scene, const struct gp_instance *instance)
{
    const struct open_range *open = instance->mark;
    const char *name = range_name(scene, instance->name);
    bool is_operator = !strncmp(name, "aten::", 6) || !strncmp(name, "autograd::", 10);
    return (struct gp_slice){open->track,
                             is_operator ? "cpu_op" : "user_annotation",
                             name,
                             instance->range.start,
                             instance->range.end,
                             &open->payload,
                             1};
}

static void open_range(struct scene *scene, const struct gp_lane *lane,
                       const struct gp_range_event *range)
{
    uint64_t domain = range->node->domain;
    struct gp_instance *instance = gp_projector_open(&scene->projector, range);
    struct open_range *open = instance->mark = GP_NEW(struct open_range);
    open->track =
        range->pushed
            ? nesting_track(scene, lane, domain)
            : gp_tracks_take(&scene->tracks,
                             thread_set(scene, GP_BESIDE_THREAD, lane, "started ranges", domain),
                             range->start, UINT64_MAX);
    open->payload = payload_of(range->record);
    gp_tracks_tell(&scene->tracks, scene->tracks.canvas->begin, range_slice(scene, instance));
}

static void close_range(struct scene *scene, const struct gp_range_event *range)
{
    struct gp_instance *instance = gp_projector_close(&scene->projector, range);
    if (!instance)
        return;
    gp_tracks_tell(&scene->tracks, scene->tracks.canvas->end, range_slice(scene, instance));
    if (!range->pushed)
        ((struct open_range *)instance->mark)->track->until = range->end;
    free(instance->mark);
    instance->mark = NULL;
}

static void draw_mark(struct scene *scene, const struct gp_lane *lane, const struct gp_nvtx *mark)
{
    const struct gp_argument arguments[] = {payload_of(mark)};
    gp_tracks_tell(&scene->tracks, scene->tracks.canvas->mark,
                   (struct gp_slice){nesting_track(scene, lane, mark->domain), "user_annotation",
                                     range_name(scene, mark->name), mark->time, mark->time,
                                     ARGUMENTS(arguments)});
}

/* Work on several streams need not nest as its ranges did, so each depth has tracks of its own. */
static void draw_projection(void *context, const struct gp_instance *instance)
{
    struct scene *scene = context;
    GP_EACH (extent, instance->extents)
        gp_tracks_draw(&scene->tracks,
                       gp_tracks_device_set(&scene->tracks, GP_BESIDE_DEVICE, extent->device,
                                            "NVTX", instance->range.node->depth),
                       (struct gp_slice){.category = "gpu_user_annotation",
                                         range_name(scene, instance->name),
                                         extent->start,
                                         extent->end});
}

/* "Trace" is what torch.profiler calls its own remarks, which its readers pass over. */
static void draw_remark(struct scene *scene, struct gp_track_set *set, const char *name,
                        const struct gp_span *span)
{
    gp_tracks_draw(&scene->tracks, set,
                   (struct gp_slice){.category = "Trace", name, span->start, span->end});
}

static void draw_span(void *context, const struct gp_span *span)
{
    struct scene *scene = context;
    const struct gp_lane *lane = span->lane;
    const struct gp_event *event = span->event;
    switch (lane->key.kind) {
    case GP_LANE_unseen:
        if (event)
            draw_remark(scene, job_set(scene, "Capture"), "paused", span);
        break;
    case GP_LANE_ranges:
        if (event->kind == GP_EVENT_RANGE_OPEN)
            open_range(scene, lane, event->range);
        else
            close_range(scene, event->range);
        break;
    case GP_LANE_marks:
        draw_mark(scene, lane, event->range->record);
        break;
    case GP_LANE_calls:
        draw_call(scene, span);
        break;
    case GP_LANE_blocked:
        draw_remark(scene, thread_set(scene, GP_BESIDE_THREAD, lane, "blocked", 0),
                    text_of(scene, span->subject), span);
        break;
    case GP_LANE_idle:
        if (span->end - span->start >= GAP_WORTH_DRAWING)
            draw_remark(
                scene,
                gp_tracks_device_set(&scene->tracks, GP_BESIDE_DEVICE, lane->key.device, "gaps", 0),
                gp_part_words[span->tone - GP_TONE_PART], span);
        break;
    case GP_LANE_stream:
        draw_operation(scene, event->operation);
        break;
    default:
        gp_levels_take(&scene->levels, &scene->tracks, span);
    }
}

static void draw_conclusions(struct scene *scene)
{
    const struct gp_analysis *analysis = scene->report->analysis;
    const struct gp_verdict_row *verdict = analysis->verdict;
    uint64_t from = analysis->job->from, to = gp_selected_end(analysis->job);
    const struct gp_argument arguments[] = {
        {"class", gp_string(gp_class_names[verdict->class])},
        {"basis", gp_string(gp_basis_names[verdict->basis])},
        {"summary", gp_string(verdict->summary)},
        {"failure", gp_string(gp_incident_kind_names[verdict->failure])}};
    gp_tracks_draw(
        &scene->tracks, job_set(scene, "Verdict"),
        (struct gp_slice){.category = "Trace", verdict->summary, from, to, ARGUMENTS(arguments)});
    GP_EACH (each, analysis->findings) {
        const struct gp_finding *finding = *each;
        const struct gp_argument about[] = {
            {"id", gp_string(finding->id)},
            {"gain_ns", gp_maybe(finding->has_gain, finding->gain_ns)},
            {"basis", gp_string(gp_basis_names[finding->basis])},
            {"site", gp_string(finding->site ? finding->site->text : NULL)},
            {"evidence", gp_string(finding->evidence)},
            {"advice", gp_string(finding->advice)}};
        gp_tracks_draw(
            &scene->tracks, job_set(scene, "Findings"),
            (struct gp_slice){.category = "Trace", finding->title, from, to, ARGUMENTS(about)});
    }
}

static struct gp_lanes lanes_for(struct scene *scene)
{
    return (struct gp_lanes){scene->report->analysis->job, ~GP_LANE(busy), .with_openings = true,
                             draw_span, scene};
}

static void begin_process(struct scene *scene, const struct gp_process *process)
{
    const struct gp_canvas *canvas = scene->tracks.canvas;
    const char *host = gp_process_meta(scene->report->analysis->job, process, "host");
    char *name = process->rank < 0 ? NULL : gp_format("rank %ld, ", process->rank);
    gp_append(&name, "pid %" PRIu32 "%s%s", process->input->pid, host ? " on " : "",
              host ? host : "");
    scene->arrows = gp_reserve(ARROW_SLOTS * sizeof *scene->arrows);
    if (canvas->process)
        canvas->process(canvas->context, process, name);
    free(name);
    if (process->index == scene->report->first_process)
        draw_conclusions(scene);
}

static void end_process(struct scene *scene)
{
    gp_projector_flush(&scene->projector);
    gp_levels_end_process(&scene->levels, &scene->tracks);
    gp_tracks_clear(&scene->tracks);
    gp_lanes_free(&scene->lanes);
    scene->lanes = lanes_for(scene);
    gp_unreserve(scene->arrows, ARROW_SLOTS * sizeof *scene->arrows);
}

static void take_event(void *context, const struct gp_event *event)
{
    struct scene *scene = context;
    if (event->kind == GP_EVENT_PROCESS_BEGIN)
        begin_process(scene, event->process);
    gp_lanes_take(&scene->lanes, event);
    if (event->kind == GP_EVENT_PROCESS_END)
        end_process(scene);
}

bool gp_scene_draw(const struct gp_report *report, const struct gp_canvas *canvas)
{
    const struct gp_analysis *analysis = report->analysis;
    struct scene scene = {report, {analysis, canvas}, {&scene, draw_projection, .borrows = true}};
    scene.lanes = lanes_for(&scene);
    return gp_analysis_send_events(
        analysis, report->first_process,
        report->process_count ? report->process_count : analysis->processes.count,
        &(struct gp_event_sink){gp_lanes_events(&scene.lanes) | GP_ON(PROCESS_BEGIN), take_event,
                                &scene});
}
