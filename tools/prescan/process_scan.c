#include "prescan/process_scan.h"

#include "prescan/communication/scan.h"
#include "prescan/cut_replays.h"
#include "prescan/losses.h"
#include "prescan/phases/detection.h"
#include "prescan/process_reader.h"
#include "prescan/unended_ranges.h"
#include "prescan/whole_replays.h"

enum { MAX_HOLDS = 64, MAX_LOCAL_TOTALS = 64, MAX_INSPECTIONS = 1 << 16 };

#define SHORTEST_HOLD (10 * GP_MS)

struct keyed {
    uint64_t key[1 + 3]; /* the kind, then the row's key */
    size_t index;
    UT_hash_handle hh;
};

struct known_shape {
    const struct gp_shape *shape;
    uint64_t local_total;
};

struct scan {
    const struct gp_job *job;
    struct gp_process *process;
    uint64_t from, to;
    struct gp_communication_scan *communication;
    struct keyed *rows;
    struct gp_phase_detector *detector;
    GP_LIST(struct known_shape) shapes; /* by the catalog's number */
    struct gp_stall stall;
    struct gp_loss_search losses;
    struct gp_unended_search unended;
    uint64_t captured_since;
    bool longest_has_kernels, has_graphs;
};

/* Sets the row with this record's key in `list`, a GP_LIST of the kind's struct. */
static void keep(struct scan *scan, void *list, size_t count, enum gp_kind kind, const void *record)
{
    struct keyed wanted = {.key = {kind}, .index = count}, *row;
    memcpy(wanted.key + 1, record, gp_schemas[kind].key * sizeof(uint64_t));
    HASH_FIND(hh, scan->rows, wanted.key, sizeof wanted.key, row);
    if (!row) {
        if (count == GP_MAX_STATE_ROWS) {
            gp_limit_met(scan->job->catalog, GP_LIMIT_STATE_ROWS);
            return;
        }
        *(row = GP_NEW(struct keyed)) = wanted;
        HASH_ADD(hh, scan->rows, key, sizeof row->key, row);
    }
    size_t size = gp_schemas[kind].count * sizeof(uint64_t);
    memcpy(gp_list_reach(list, size, row->index), record, size);
}

static void take_status(struct scan *scan, const struct gp_status *status)
{
    struct gp_process *process = scan->process;
    uint64_t opened = process->status.opened;
    gp_losses_take_status(&scan->losses, process, status);
    process->status = *status;
    if (opened)
        process->status.opened = opened;
}

static void take_meta(struct scan *scan, const struct gp_meta *meta)
{
    struct gp_process *process = scan->process;
    keep(scan, &process->meta, process->meta.count, GP_KIND_meta, meta);
    if (!process->sampled_graphs && !strcmp(gp_text(scan->job, meta->key), "graphs"))
        process->sampled_graphs =
            gp_whole_replays_new(process->input->wrapped, &process->estimating);
}

static void take_state(struct scan *scan, enum gp_kind kind, const void *record)
{
    struct gp_process *process = scan->process;
    uint64_t first = *(const uint64_t *)record;
    switch (kind) {
    case GP_KIND_meta:
        take_meta(scan, record);
        break;
    case GP_KIND_notice:
        keep(scan, &process->notices, process->notices.count, kind, record);
        break;
    case GP_KIND_name:
        keep(scan, &process->names, process->names.count, kind, record);
        break;
    case GP_KIND_context:
        keep(scan, &process->contexts, process->contexts.count, kind, record);
        break;
    case GP_KIND_communicator:
        keep(scan, &process->collectives->communicators, process->collectives->communicators.count,
             kind, record);
        break;
    case GP_KIND_device:
        gp_process_gpu(process, first)->limits = *(const struct gp_device *)record;
        gp_process_gpu(process, first)->limits.id = gp_device_slot(first);
        break;
    case GP_KIND_sampler:
        gp_process_gpu(process, first)->sampler = *(const struct gp_sampler *)record;
        break;
    case GP_KIND_status:
        take_status(scan, record);
        break;
    default:
        break;
    }
}

static long number_of(const struct gp_job *job, const struct gp_process *process, const char *key)
{
    const char *text = gp_process_meta(job, process, key);
    uint64_t value;
    return text && gp_parse_count(text, &value) && value < INT32_MAX ? (long)value : -1;
}

static void note_local_total(struct gp_process *process, uint64_t bytes, uint64_t time)
{
    size_t at = 0;
    while (at < process->local_totals.count && process->local_totals.items[at].bytes != bytes)
        at++;
    if (at < MAX_LOCAL_TOTALS)
        *GP_AT(process->local_totals, at) = (struct gp_local_total){bytes, time};
}

static void take_kernel(struct scan *scan, const struct gp_kernel *kernel)
{
    struct gp_catalog *catalog = scan->job->catalog;
    struct known_shape *known = GP_AT(scan->shapes, kernel->shape);
    if (!known->shape) {
        known->shape = gp_catalog_get(catalog, GP_KIND_shape, kernel->shape);
        known->local_total = known->shape->local_total;
    }
    const struct gp_stream *stream = gp_catalog_get(catalog, GP_KIND_stream, kernel->stream);
    scan->process->last_kernel = kernel->start;
    scan->has_graphs |= kernel->graph != 0;
    if (known->local_total)
        note_local_total(scan->process, known->local_total, kernel->start);
    if (gp_selects_stream(&scan->job->options, stream))
        gp_phase_detector_kernel(scan->detector, kernel, known->shape,
                                 gp_device_slot(stream->device));
}

static void note_capture(struct scan *scan, uint64_t until)
{
    struct gp_interval *longest = &scan->process->longest_capture;
    uint64_t since = GP_MAX(scan->captured_since, scan->from);
    bool has_kernels = scan->process->last_kernel > since;
    if (until <= since || (scan->longest_has_kernels && !has_kernels))
        return;
    if (has_kernels > scan->longest_has_kernels || until - since > longest->to - longest->from) {
        *longest = (struct gp_interval){since, until};
        scan->longest_has_kernels = has_kernels;
    }
}

static void take_pause(struct scan *scan, const struct gp_pause *pause)
{
    uint64_t ns = gp_overlap(pause->start, pause->end, scan->from, scan->to);
    if (!ns)
        return;
    scan->process->paused_ns += ns;
    /* A long pause comes in pieces. */
    if (!scan->process->pause_times.count || pause->start > scan->captured_since)
        GP_ADD(scan->process->pause_times)->from = pause->start;
    scan->process->pause_times.items[scan->process->pause_times.count - 1].to = pause->end;
    note_capture(scan, pause->start);
    scan->captured_since = pause->end;
    gp_phase_detector_take(scan->detector, GP_KIND_pause, pause);
}

static void take_overhead(struct gp_process *process, const struct gp_overhead *overhead)
{
    if (overhead->cause == GP_BY_PROFILER && overhead->end - overhead->start >= SHORTEST_HOLD &&
        process->holds.count < MAX_HOLDS)
        *GP_ADD(process->holds) =
            (struct gp_hold){overhead->start, overhead->end, overhead->thread};
}

static void take_inspection(struct gp_process *process, const struct gp_inspection *inspection)
{
    size_t count = process->inspections.count;
    struct gp_interval *last = count ? &process->inspections.items[count - 1] : NULL;
    if (last && inspection->start <= last->to)
        last->to = GP_MAX(last->to, inspection->end);
    else if (count < MAX_INSPECTIONS && inspection->end > inspection->start)
        *GP_ADD(process->inspections) = (struct gp_interval){inspection->start, inspection->end};
}

static void take(void *context, enum gp_kind kind, const void *record)
{
    struct scan *scan = context;
    uint64_t time = *(const uint64_t *)record;
    if (kind == GP_KIND_nvtx) {
        ++*GP_AT(scan->process->range_uses, ((const struct gp_nvtx *)record)->name);
        gp_unended_take(&scan->unended, record);
    }
    if (GP_COMMUNICATION_SCAN_KINDS >> kind & 1)
        gp_communication_scan_take(scan->communication, kind, record);
    if (gp_schemas[kind].role == GP_STATE) {
        take_state(scan, kind, record);
    } else if (kind == GP_KIND_pause) {
        take_pause(scan, record);
    } else if (kind == GP_KIND_loss) {
        gp_losses_take_mark(scan->process, record);
    } else if (kind == GP_KIND_overhead) {
        take_overhead(scan->process, record);
    } else if (kind == GP_KIND_inspection) {
        take_inspection(scan->process, record);
    } else if (kind == GP_KIND_stall) {
        scan->stall = *(const struct gp_stall *)record;
    } else if (kind == GP_KIND_untimed) {
        if (scan->stall.time && time - scan->stall.time <= GP_FLUSH_TAKES)
            gp_losses_add_hole(scan->process, (struct gp_interval){scan->stall.since, time});
    } else if (time >= scan->from && time < scan->to) {
        if (kind == GP_KIND_kernel)
            take_kernel(scan, record);
        else if (kind != GP_KIND_collective && kind != GP_KIND_captured_node)
            gp_phase_detector_take(scan->detector, kind, record);
    }
}

static void take_only_inspection(void *process, enum gp_kind kind, const void *record)
{
    if (kind == GP_KIND_inspection)
        take_inspection(process, record);
}

/* Those outside the selected time still label the steps in it. */
static bool find_all_inspections(const struct gp_job *job, struct gp_process *process)
{
    if (!gp_options_limit_time(&job->options) || job->options.live_window ||
        !gp_process_meta(job, process, "operators"))
        return true;
    process->inspections.count = 0;
    return gp_input_read(process->input, job->catalog, GP_KIND_BIT(inspection),
                         take_only_inspection, process);
}

bool gp_process_scan(const struct gp_job *job, struct gp_process *process, uint64_t from,
                     uint64_t to)
{
    const struct gp_input *input = process->input;
    struct scan scan = {job,
                        process,
                        from,
                        to,
                        gp_communication_scan_new(job, process),
                        .detector = gp_phase_detector_new(job, process),
                        .captured_since = input->first};
    uint64_t events = GP_PHASE_DETECTOR_KINDS | GP_COMMUNICATION_SCAN_KINDS | GP_KIND_BIT(stall) |
                      GP_KIND_BIT(untimed) | GP_KIND_BIT(loss) | GP_KIND_BIT(overhead) |
                      GP_KIND_BIT(whole_replay) | GP_KIND_BIT(inspection);
    bool ok = gp_process_read(process, job->catalog,
                              gp_kinds_with_role(GP_STATE) | (from < to ? events : 0), 0, from, to,
                              take, &scan);
    gp_communication_scan_conclude(scan.communication);
    gp_losses_conclude(&scan.losses, process);
    gp_unended_conclude(&scan.unended, process, to);
    GP_HASH_FREE(scan.rows);
    free(scan.shapes.items);

    process->rank = number_of(job, process, "rank");
    process->world = number_of(job, process, "world_size");
    uint64_t opened = GP_MIN(process->status.opened, GP_MAX_TIME);
    process->begin = opened && (!input->first || opened < input->first) ? opened : input->first;
    process->end =
        GP_MAX(GP_MAX(input->last, GP_MIN(process->status.closed, GP_MAX_TIME)), process->begin);
    if (process->pause_times.count)
        note_capture(&scan, GP_MIN(process->end, to));
    gp_phase_detector_conclude(scan.detector);
    ok = ok && (from >= to || find_all_inspections(job, process));
    /* Where CUPTI leaves at each stop, the GPU has finished all that was traced. */
    const char *detach = gp_process_meta(job, process, "detach");
    bool drains = detach && !strcmp(detach, "on") && !gp_process_notice(job, process, "detach");
    return ok && (!process->pause_times.count || !scan.has_graphs || drains ||
                  gp_cut_replays_find(process, job->catalog, from, to));
}

void gp_process_move_to_common_clock(struct gp_process *process)
{
    int64_t offset = process->clock.offset;
    uint64_t *times[] = {&process->begin, &process->end, &process->last_kernel,
                         &process->longest_capture.from, &process->longest_capture.to};
    for (size_t i = 0; i < GP_COUNT(times); i++)
        *times[i] = gp_moved(*times[i], offset);
    gp_collectives_move(process->collectives, offset);
    GP_EACH (span, process->spans) {
        span->from = gp_moved(span->from, offset);
        span->to = gp_moved(span->to, offset);
    }
    GP_EACH (hole, process->losses)
        *hole = (struct gp_interval){gp_moved(hole->from, offset), gp_moved(hole->to, offset)};
    GP_EACH (each, process->inspections)
        *each = (struct gp_interval){gp_moved(each->from, offset), gp_moved(each->to, offset)};
    GP_EACH (loss, process->marked_losses) {
        loss->start = gp_moved(loss->start, offset);
        loss->end = gp_moved(loss->end, offset);
    }
    GP_EACH (hold, process->holds)
        *hold = (struct gp_hold){gp_moved(hold->start, offset), gp_moved(hold->end, offset),
                                 hold->thread};
    GP_EACH (total, process->local_totals)
        total->last = gp_moved(total->last, offset);
}
