#include "model/gpu/operations.h"

#include "model/attribution/sources.h"
#include "model/captures.h"
#include "model/gpu/early_starts.h"
#include "model/gpu/gpu_time.h"
#include "model/gpu/unseen_work.h"
#include "model/host/calls.h"
#include "prescan/cut_replays.h"

enum { MAX_WAITING = 64 };

/* Those past the limit share one that is no real stream. */
static struct gp_stream_tracker *other_streams(struct gp_tracker *tracker,
                                               struct gp_gpu_tracker *gpu)
{
    struct gp_catalog *catalog = tracker->job->catalog;
    gp_limit_met(catalog, GP_LIMIT_STREAMS);
    if (gpu->other_streams)
        return gpu->other_streams;
    struct gp_gpu_stream stream = {
        {(uint32_t)tracker->streams.count},
        gpu->gpu,
        {gpu->gpu->limits.id},
        gp_catalog_add_text(catalog, GP_OTHERS_TEXT, strlen(GP_OTHERS_TEXT))};
    gpu->other_streams = *GP_ADD(tracker->streams) = GP_NEW(struct gp_stream_tracker);
    *gpu->other_streams = (struct gp_stream_tracker){stream, gpu};
    return gpu->other_streams;
}

/* NULL for a stream that is not selected. */
static struct gp_stream_tracker *stream_of(struct gp_tracker *tracker, uint64_t number)
{
    struct gp_stream_tracker **slot = GP_AT(tracker->known_streams, number);
    if (*slot)
        return *slot;
    const struct gp_stream *key = gp_catalog_get(tracker->job->catalog, GP_KIND_stream, number);
    if (!gp_selects_stream(&tracker->job->options, key))
        return NULL;
    struct gp_gpu_tracker *gpu = gp_gpu_tracker_of(tracker, key->device);
    if (key->device >= GP_MAX_GPUS)
        gp_limit_met(tracker->job->catalog, GP_LIMIT_GPUS);
    if (tracker->streams.count >= GP_MAX_STREAMS)
        return *slot = other_streams(tracker, gpu);
    struct gp_gpu_stream stream = {{(uint32_t)tracker->streams.count}, gpu->gpu, *key};
    GP_EACH (name, tracker->process->names)
        if (name->subject == GP_STREAM_BY_NVTX && name->id == (key->context << 32 | key->id))
            stream.name = name->name;
    GP_EACH (context, tracker->process->contexts) {
        stream.is_default |= context->id == key->context && context->null_stream == key->id;
        stream.sms = context->id == key->context ? context->sms : stream.sms;
        stream.in_later_context |= context->device == key->device && context->id < key->context;
    }
    *slot = *GP_ADD(tracker->streams) = GP_NEW(struct gp_stream_tracker);
    **slot = (struct gp_stream_tracker){stream, gpu};
    return *slot;
}

/* Stacks are taken for few launches, so a kernel that has none gets its latest one's line. */
static const struct gp_node *kernel_context(struct gp_tracker *tracker,
                                            const struct gp_kernel_type *type,
                                            const struct gp_node *own)
{
    struct gp_kernel_origin *origin = GP_AT(tracker->origins, type->id.n);
    if (own->site)
        *origin = (struct gp_kernel_origin){own->site, own->line};
    if (own->site || !origin->site)
        return own;
    if (origin->line->range != own->range)
        origin->line = gp_context_call(&tracker->tree, own, origin->site, 0);
    return origin->line;
}

static void describe_kernel(struct gp_tracker *tracker, struct gp_gpu_tracker *gpu,
                            struct gp_operation_event *event)
{
    uint64_t number = ((const struct gp_kernel *)event->record)->shape;
    struct gp_known_shape *known = GP_AT(gpu->shapes, number);
    if (!known->type) {
        known->shape = gp_catalog_get(tracker->job->catalog, GP_KIND_shape, number);
        known->type = gp_kernel_type_of(tracker->kernel_types, gpu->gpu, known->shape);
    }
    event->shape = known->shape;
    event->work.kernel = known->type;
    event->work.context = kernel_context(tracker, known->type, event->work.context);
}

static void describe_copy(enum gp_kind kind, struct gp_operation_event *event)
{
    struct gp_gpu_operation *work = &event->work;
    if (kind == GP_KIND_fill) {
        work->copy_kind = GP_FILLS;
        work->bytes = ((const struct gp_fill *)event->record)->bytes;
        return;
    }
    const struct gp_copy *copy = (const struct gp_copy *)event->record;
    work->copy_kind = copy->direction <= GP_ON_HOST ? (unsigned)copy->direction : GP_ELSEWHERE;
    work->bytes = copy->bytes;
    work->pageable = copy->from_memory == GP_PAGEABLE || copy->to_memory == GP_PAGEABLE;

    /* A download that blocks is a synchronisation too, for as long as it waits for its turn. */
    const struct gp_call_event *launch = event->edges.launch;
    if (work->copy_kind == GP_DOWNLOAD && launch && launch->start < work->start &&
        launch->end >= work->start && (work->pageable || !launch->type->asynchronous))
        event->edges.waiter = launch;
}

static void note_running(struct gp_gpu_tracker *gpu, const struct gp_gpu_operation *work)
{
    if (work->end > gpu->latest.end) {
        gpu->unseen.busy_ns += work->end - GP_MAX(work->start, gpu->latest.end);
        gpu->before = gpu->latest;
        gpu->latest = *work;
    } else if (work->end > gpu->before.end) {
        gpu->before = *work;
    }
}

/* A kernel that starts early runs, for the counters, only once its wait is over. */
static void note_waits_over(struct gp_gpu_tracker *gpu, uint64_t time)
{
    size_t left = 0;
    GP_EACH (work, gpu->early) {
        if (work->start < time)
            note_running(gpu, work);
        else
            gpu->early.items[left++] = *work;
    }
    gpu->early.count = left;
}

static void note_waiting(struct gp_gpu_tracker *gpu, struct gp_gpu_operation work)
{
    note_waits_over(gpu, gpu->early.count < MAX_WAITING ? work.start : UINT64_MAX);
    work.start = gp_own_start(&work);
    work.early_ns = 0;
    *GP_ADD(gpu->early) = work;
}

/* It still ran, so no sample that it shares may go to another kernel. */
static void leave_out(struct gp_tracker *tracker, const struct gp_operation *record,
                      bool for_its_end)
{
    const struct gp_stream *key =
        gp_catalog_get(tracker->job->catalog, GP_KIND_stream, record->stream);
    struct gp_gpu_tracker *gpu = gp_gpu_tracker_of(tracker, key->device);
    note_running(gpu, &(struct gp_gpu_operation){record->start, record->end, tracker->root});
    if (for_its_end) {
        tracker->counts.without_end++;
        gpu->blind_until = GP_MAX(gpu->blind_until, record->end);
    }
}

static void send(struct gp_tracker *tracker, const struct gp_operation_event *event)
{
    const struct gp_gpu_operation *work = &event->work;
    gp_emit(tracker, work->kernel ? GP_EVENT_KERNEL : GP_EVENT_COPY,
            event->edges.waiter ? event->edges.waiter->start : work->start, work->end, event);
    if (!work->kernel || !work->kernel->communicates || !gp_is_wanted(tracker, GP_EVENT_COLLECTIVE))
        return;
    struct gp_collective_kernel past_the_limit = {.kind = GP_OTHER_COLLECTIVE};
    const struct gp_collective_kernel *part =
        gp_collective_kernel_at(event->stream->gpu, work->start, work->end);
    gp_emit(tracker, GP_EVENT_COLLECTIVE, work->start, work->end,
            &(struct gp_collective_event){event, part ? part : &past_the_limit});
}

static void remember(struct gp_tracker *tracker, struct gp_stream_tracker *stream,
                     const struct gp_operation_event *event)
{
    struct gp_gpu_tracker *gpu = stream->gpu;
    if (!event->work.alone && gpu->last_used_stream && gpu->last_used_stream != stream)
        gpu->last_used_stream->latest.alone = false;
    gpu->last_used_stream = stream;
    stream->latest = event->work;
    stream->latest_correlation = event->record->correlation;
    stream->latest_node = event->record->node;
    stream->free_at = GP_MAX(stream->free_at, event->to);
    gp_gpu_time_cover(gpu, event);
    /* An estimate is not exact enough to say whose a counter sample is. */
    if (tracker->process->estimating)
        note_running(gpu,
                     &(struct gp_gpu_operation){event->work.start, event->work.end, tracker->root});
    else if (event->work.early_ns)
        note_waiting(gpu, event->work);
    else
        note_running(gpu, &event->work);
    if (event->work.kernel && event->to > tracker->last_kernel.end) {
        tracker->last_kernel.type = event->work.kernel;
        tracker->last_kernel.end = event->to;
        tracker->last_kernel.stream = stream->stream.key.id;
    }
}

void gp_operations_take(struct gp_tracker *tracker, enum gp_kind kind,
                        const struct gp_operation *record)
{
    const struct gp_job *job = tracker->job;
    struct gp_launch *launch = gp_find_call(tracker, record->correlation);
    gp_prefetch_launch_after(tracker, record->correlation);
    if (kind == GP_KIND_kernel || record->graph)
        gp_captures_note_kernel(tracker, launch);
    uint64_t from = GP_MAX(record->start, job->from), to = GP_MIN(record->end, job->to);
    bool wanted = (from < to || gp_is_selected(job, record->start)) &&
                  (!job->options.range || (launch && launch->selection));
    bool unreliable = record->graph && kind != GP_KIND_fill && !tracker->process->estimating &&
                      gp_end_is_unreliable(tracker->process, record);
    struct gp_stream_tracker *stream =
        wanted && !unreliable ? stream_of(tracker, record->stream) : NULL;
    if (!stream) {
        leave_out(tracker, record, wanted && unreliable);
        return;
    }

    struct gp_gpu_tracker *gpu = stream->gpu;
    /* Member by member: zeroing the whole of it first would take longer than all of this. */
    struct gp_operation_event event;
    event.work = (struct gp_gpu_operation){record->start, record->end,
                                           launch ? launch->call.context : tracker->root,
                                           .alone = from >= gpu->free_at};
    event.record = record;
    event.shape = NULL;
    event.stream = &stream->stream;
    event.from = from;
    event.to = to;
    event.gpu_free_at = gpu->free_at;
    event.edges =
        (struct gp_edges){launch ? &launch->call : NULL,
                          stream->latest.context ? &stream->latest : NULL, stream->free_at};
    event.gap = NULL;
    if (kind == GP_KIND_kernel)
        describe_kernel(tracker, gpu, &event);
    else
        describe_copy(kind, &event);
    if (record->start + GP_LEAST_EARLY <= stream->free_at && kind == GP_KIND_kernel)
        event.work.early_ns = gp_early_start_of(tracker, stream, &event);
    event.source = gp_source_of(tracker, kind, &event, launch);

    struct gp_gap_event gap;
    if (gp_gpu_time_reach(tracker, gpu, &event, launch, &gap))
        event.gap = &gap;
    send(tracker, &event);
    remember(tracker, stream, &event);
    if (!launch)
        gp_calls_note_missing(tracker, record->correlation);
    tracker->counts.estimated += tracker->process->estimating;
    if (launch)
        launch->served = true;
}

void gp_operations_take_whole_replay(struct gp_tracker *tracker, const struct gp_operation *record)
{
    gp_captures_note_kernel(tracker, gp_find_call(tracker, record->correlation));
    leave_out(tracker, record, false);
    const struct gp_stream *key =
        gp_catalog_get(tracker->job->catalog, GP_KIND_stream, record->stream);
    struct gp_gpu_tracker *gpu = gp_gpu_tracker_of(tracker, key->device);
    gpu->blind_until = GP_MAX(gpu->blind_until, record->end + 1);
    tracker->counts.without_nodes += gp_is_selected(tracker->job, record->start);
}

void gp_operations_take_sample(struct gp_tracker *tracker, const struct gp_sample *sample)
{
    struct gp_gpu_tracker *gpu = gp_gpu_tracker_of(tracker, sample->device);
    if (!sample->duration || sample->duration > sample->end)
        return;
    note_waits_over(gpu, sample->end);
    gp_unseen_take_sample(gpu, sample);
    const struct gp_gpu_operation *latest = &gpu->latest, *before = &gpu->before;
    uint64_t start = sample->end - sample->duration;
    bool alone = before->end <= start,
         together = !alone && before->end > latest->start && before->start < latest->end;
    gp_emit(tracker, GP_EVENT_SAMPLE, start, sample->end,
            &(struct gp_sample_event){gpu->gpu, sample, latest,
                                      gp_overlap(start, sample->end, latest->start, latest->end),
                                      alone, together ? before : NULL});
}

void gp_operations_take_detail_sample(struct gp_tracker *tracker,
                                      const struct gp_detail_sample *sample)
{
    struct gp_gpu_tracker *gpu = gp_gpu_tracker_of(tracker, sample->device);
    if (!sample->duration || sample->duration > sample->end)
        return;
    note_waits_over(gpu, sample->end);
    const struct gp_gpu_operation *latest = &gpu->latest;
    uint64_t start = sample->end - sample->duration;
    if (latest->kernel && gpu->before.end <= start && gp_own_start(latest) <= start &&
        sample->end <= latest->end)
        gp_emit(tracker, GP_EVENT_DETAIL_SAMPLE, start, sample->end,
                &(struct gp_detail_sample_event){sample, latest->kernel});
}

void gp_operations_free(struct gp_tracker *tracker)
{
    GP_EACH (gpu, tracker->gpus) {
        if (!*gpu)
            continue;
        free((*gpu)->shapes.items);
        free((*gpu)->early.items);
    }
    GP_FREE_ALL(tracker->streams);
    free(tracker->known_streams.items);
    free(tracker->origins.items);
}
