/* Kernels, copies and fills: what each stream did, and the split of each device's time. */
#include "analysis/pass.h"

#include "analysis/replays.h"

enum { MAX_STREAMS = 8192 };

/* Up to this size the driver sends a copy along with its commands, and its cost is all overhead. */
enum { TINY_COPY = 64 << 10 };

/* A kernel shorter than this is the launch's problem, not the grid's. */
#define WORTH_OVERLAPPING (10 * GP_US)

struct gp_device_state *gp_device_state(struct gp_pass *pass, uint64_t id)
{
    id = GP_MIN(id, GP_DEVICE_IDS - 1);
    struct gp_device_state **slot = GP_AT(pass->walk.devices, id);
    if (!*slot) {
        *slot = GP_NEW(struct gp_device_state);
        (*slot)->use = gp_process_device(pass->walk.process, id);
    }
    return *slot;
}

/* NULL for a stream that is not selected. */
static struct gp_stream_use *stream_of(struct gp_pass *pass, uint64_t id)
{
    struct gp_stream_use **slot = GP_AT(pass->walk.stream_of_id, id);
    if (*slot)
        return *slot;
    const struct gp_stream *key = gp_catalog_get(pass->analysis->catalog, GP_KIND_stream, id);
    if (!gp_selects_stream(&pass->analysis->options, key))
        return NULL;
    struct gp_device_use *device = gp_device_state(pass, key->device)->use;
    if (device->streams.count && pass->walk.streams >= MAX_STREAMS) {
        pass->analysis->trust.past_limits++;
        return *slot = device->streams.items[device->streams.count - 1];
    }
    pass->walk.streams++;
    struct gp_stream_use *stream = *slot = *GP_ADD(device->streams) = GP_NEW(struct gp_stream_use);
    stream->key = *key;
    GP_EACH (name, pass->walk.process->names)
        if (name->subject == GP_STREAM_BY_NVTX && name->id == (key->context << 32 | key->id))
            stream->name = name->name;
    GP_EACH (context, pass->walk.process->contexts)
        stream->is_default |= context->id == key->context && context->null_stream == key->id;
    return stream;
}

void gp_devices_account(struct gp_pass *pass, struct gp_device_state *device, enum gp_cost part,
                        uint64_t start, uint64_t end)
{
    device->use->whole.parts[part] += end - start;
    device->use->steady.parts[part] += gp_steady_part(pass, start, end);
    if (device == pass->walk.step_device)
        pass->walk.step.split.parts[part] += end - start;
    if (part == GP_PART_UNOBSERVED)
        gp_track_cover(pass->analysis, &device->use->unobserved, start, end);
    if (pass->observer.gap && (int)part >= GP_FIRST_IDLE)
        pass->observer.gap(pass->observer.context, device->use, part, start, end);
}

/* Every operation that is still running began before the cursor, so each kind covers one stretch.
 */
static void account_busy_until(struct gp_pass *pass, struct gp_device_state *device, uint64_t time)
{
    for (enum gp_cost part = 0; part < (enum gp_cost)GP_FIRST_IDLE; part++) {
        uint64_t end = GP_MIN(device->until[part], time);
        if (end > device->cursor) {
            gp_devices_account(pass, device, part, device->cursor, end);
            if (part == GP_PART_COMPUTE)
                gp_charge(pass, GP_COST_HIDDEN_COPY, NULL,
                          gp_steady_part(pass, device->cursor,
                                         GP_MIN(end, device->until[GP_PART_COPIES])));
            if (part == GP_PART_COPIES && device->copy_cost)
                gp_tally_add(pass, device->copy_cost, device->copy_place,
                             gp_steady_part(pass, device->cursor, end), 0);
            device->cursor = end;
        }
    }
}

static void count_copy(struct gp_pass *pass, struct gp_device_state *device,
                       const struct gp_seen_operation *seen, const struct gp_launch *launch,
                       uint64_t overhead)
{
    const struct gp_operation *operation = seen->operation;
    const struct gp_copy *copy = (const struct gp_copy *)operation;
    bool pageable = seen->copy_kind != GP_FILLS &&
                    (copy->from_memory == GP_PAGEABLE || copy->to_memory == GP_PAGEABLE);
    struct gp_copy_row *row = &pass->analysis->copies[seen->copy_kind][pageable];
    if (gp_is_selected(pass, operation->start)) {
        gp_distribution_add(&row->durations, operation->end - operation->start);
        gp_distribution_add(&row->sizes, seen->bytes);
    }
    /* How much of it is exposed is known only later, since a kernel may yet start beside it. */
    struct gp_place *place = launch ? launch->place : NULL;
    enum gp_cost cost = seen->copy_kind != GP_UPLOAD && seen->copy_kind != GP_DOWNLOAD ? 0
                        : seen->bytes <= TINY_COPY ? GP_COST_TINY_COPY
                        : pageable                 ? GP_COST_PAGEABLE
                                                   : GP_COST_SERIAL_COPY;
    if (operation->end > device->until[GP_PART_COPIES]) {
        device->copy_cost = cost;
        device->copy_place = place;
    }
    if (cost && gp_is_steady(pass, operation->start))
        gp_tally_add(pass, cost, place, cost == GP_COST_SERIAL_COPY ? 0 : overhead, 1);

    /* A download that blocks is a synchronisation too, for as long as it waits for its turn. */
    if (seen->copy_kind == GP_DOWNLOAD && launch && launch->end >= operation->start &&
        launch->start < operation->start && (pageable || !launch->row->asynchronous)) {
        uint64_t waited = gp_steady_part(pass, launch->start, operation->start);
        gp_charge(pass, GP_COST_SYNC_WAIT, place, waited);
        gp_vote(pass, GP_COST_SYNC_WAIT, launch, waited);
    }
}

static void count_kernel(struct gp_pass *pass, struct gp_kernel_row *row,
                         struct gp_stream_use *stream, const struct gp_operation *operation,
                         uint64_t exposed, bool was_queued)
{
    uint64_t duration = operation->end - operation->start;
    if (gp_is_selected(pass, operation->start)) {
        gp_distribution_add(&row->durations, duration);
        gp_samples_launch(row, duration);
        row->graph_launches += operation->graph != 0;
        bool steady = gp_is_steady(pass, operation->start);
        if (!row->steady_count)
            row->example = (struct gp_example){pass->walk.process, operation->start, duration};
        row->steady_count += steady;
        stream->kernels++;
    }
    row->steady_ns +=
        gp_steady_part(pass, operation->start, GP_MIN(operation->end, pass->analysis->to));

    uint64_t sms = row->device->limits.sms, blocks = gp_shape_blocks(&row->shape);
    bool small = blocks && blocks <= sms / 2 && duration >= WORTH_OVERLAPPING && !row->communicates;
    /* Only a kernel that had the GPU to itself, and waited in line behind another small one. */
    if (small && stream->last_was_small && was_queued && exposed == duration &&
        stream->last_was_alone)
        gp_charge(
            pass, GP_COST_SMALL_GRIDS, row->place,
            (uint64_t)((double)(duration + stream->unclaimed_ns) * (1 - gp_ratio(blocks, sms))));
    stream->unclaimed_ns = small && !(stream->last_was_small && was_queued) ? exposed : 0;
    stream->last_was_small = small;
}

static void note_running(struct gp_device_state *device, struct gp_running running)
{
    if (running.end > device->latest.end) {
        device->before = device->latest;
        device->latest = running;
    } else if (running.end > device->before.end) {
        device->before = running;
    }
}

/* Accounts for the time up to an operation's start. Returns the steady overhead in any gap. */
static uint64_t reach(struct gp_pass *pass, struct gp_device_state *device, uint64_t start,
                      const struct gp_seen_operation *seen, const struct gp_launch *launch)
{
    uint32_t selection = launch ? launch->selection : 0,
             capture = launch ? launch->capture : gp_capture_at(pass, start);
    uint64_t overhead = 0;
    if (!device->use->operations++)
        device->use->first = device->cursor = start;
    account_busy_until(pass, device, start);
    if (device->cursor < start) {
        bool lost = (launch ? launch->in_pause : gp_is_paused(pass, start)) ||
                    (!seen->kernel && gp_pauses_await_kernels(pass, capture)) ||
                    device->cursor < device->blind_until;
        GP_EACH (hole, pass->walk.process->holes)
            lost |= gp_overlap(device->cursor, start, hole->from, hole->to) > 0;
        struct gp_place *place = launch && launch->place ? launch->place
                                 : seen->kernel          ? seen->kernel->place
                                                         : NULL;
        if (lost || selection != device->selection || capture != device->capture)
            gp_devices_account(pass, device, GP_PART_UNOBSERVED, device->cursor, start);
        else
            overhead = gp_idle_explain(pass, device, device->cursor, start, launch, place,
                                       seen->kernel && !seen->operation->graph);
        device->cursor = start;
    }
    device->selection = selection;
    device->capture = capture;
    return overhead;
}

static void cover(struct gp_pass *pass, struct gp_device_state *device,
                  struct gp_stream_use *stream, enum gp_cost part, uint64_t start, uint64_t end)
{
    struct gp_device_use *use = device->use;
    if (part == GP_PART_COMMUNICATION)
        use->communication_ns += gp_overlap(start, end, device->until[part], UINT64_MAX);
    device->until[part] = GP_MAX(device->until[part], end);
    gp_track_cover(pass->analysis, &use->track, GP_MAX(start, use->last), end);
    use->last = GP_MAX(use->last, end);

    pass->analysis->steady_operations += gp_is_steady(pass, start);
    stream->operations++;
    stream->busy_ns += gp_overlap(start, end, stream->busy_until, UINT64_MAX);
    gp_track_cover(pass->analysis, &stream->track, GP_MAX(start, stream->busy_until), end);
    if (part == GP_PART_COMMUNICATION)
        gp_track_cover(pass->analysis, &stream->collectives, GP_MAX(start, stream->busy_until),
                       end);
    stream->busy_until = GP_MAX(stream->busy_until, end);
}

/* A kernel has no finished row only if it has been written since the analysis. */
static void show(struct gp_pass *pass, struct gp_seen_operation seen,
                 const struct gp_launch *launch)
{
    if (seen.kernel && !(seen.kernel = seen.kernel->merged))
        return;
    if (launch) {
        seen.region = gp_tree_finished(pass, launch->region);
        seen.launch =
            (struct gp_seen_launch){launch->start, launch->end, launch->thread->use, launch->range};
    }
    pass->observer.operation(pass->observer.context, &seen);
}

/* It still ran, so no sample that it shares may go to another kernel. */
static void leave_out(struct gp_pass *pass, const struct gp_operation *operation, bool for_its_end)
{
    const struct gp_stream *key =
        gp_catalog_get(pass->analysis->catalog, GP_KIND_stream, operation->stream);
    struct gp_device_state *device = gp_device_state(pass, key->device);
    note_running(device, (struct gp_running){operation->start, operation->end});
    if (for_its_end) {
        pass->analysis->trust.without_end++;
        device->blind_until = GP_MAX(device->blind_until, operation->end);
    }
}

void gp_devices_operation(struct gp_pass *pass, enum gp_kind kind,
                          const struct gp_operation *operation)
{
    struct gp_analysis *analysis = pass->analysis;
    struct gp_launch *launch = gp_host_launch(pass, operation->correlation);
    if (launch && !launch->thread)
        launch = NULL;
    uint64_t start = GP_MAX(operation->start, analysis->from),
             end = GP_MIN(operation->end, analysis->to);
    bool wanted = (start < end || gp_is_selected(pass, operation->start)) &&
                  (!analysis->options.range || (launch && launch->selection));
    bool spoilt = kind != GP_KIND_fill && gp_replays_spoil(pass->walk.process, operation);
    struct gp_stream_use *stream = wanted && !spoilt ? stream_of(pass, operation->stream) : NULL;
    if (!stream) {
        leave_out(pass, operation, wanted && spoilt);
        return;
    }

    struct gp_device_state *device = gp_device_state(pass, stream->key.device);
    struct gp_seen_operation seen = {
        device->use, stream, operation,
        .gap_ns = stream->operations ? start - GP_MIN(start, stream->busy_until) : UINT64_MAX};
    struct gp_kernel_row *row = NULL;
    uint64_t shape = 0;
    if (kind == GP_KIND_kernel) {
        shape = ((const struct gp_kernel *)operation)->shape;
        seen.kernel = row = gp_kernels_row(pass, device, (const struct gp_kernel *)operation);
        row->place = launch && launch->place ? launch->place : row->place;
    } else {
        const struct gp_copy *copy = (const struct gp_copy *)operation;
        seen.copy_kind = kind == GP_KIND_fill            ? GP_FILLS
                         : copy->direction <= GP_ON_HOST ? (unsigned)copy->direction
                                                         : GP_ELSEWHERE;
        seen.bytes =
            kind == GP_KIND_fill ? ((const struct gp_fill *)operation)->bytes : copy->bytes;
    }

    uint64_t overhead = reach(pass, device, start, &seen, launch);
    gp_steps_operation(pass, device, start, launch, shape);
    uint64_t exposed = gp_steady_part(pass, GP_MAX(start, device->use->last), end);
    if (row) {
        count_kernel(pass, row, stream, operation, exposed,
                     launch && launch->start < stream->busy_until);
        if (row->communicates)
            gp_communication_kernel(pass, device->use, row, operation);
        if (end > pass->walk.last_kernel.end)
            pass->walk.last_kernel = (__typeof__(pass->walk.last_kernel)){row, end, stream->key.id};
    } else {
        count_copy(pass, device, &seen, launch, overhead);
        stream->last_was_small = false;
    }
    /* An operation on another stream that starts meanwhile shows that the GPU is being shared out.
     */
    if (start < device->use->last && device->last_stream != stream)
        device->last_stream->last_was_alone = false;
    stream->last_was_alone = start >= device->use->last;
    device->last_stream = stream;
    cover(pass, device, stream,
          !row                ? GP_PART_COPIES
          : row->communicates ? GP_PART_COMMUNICATION
                              : GP_PART_COMPUTE,
          start, end);
    note_running(device, (struct gp_running){operation->start, operation->end, row,
                                             launch ? launch->region : NULL});

    analysis->trust.without_launch += !launch;
    if (launch) {
        launch->served = true;
        if (launch->region) {
            struct gp_region_totals *totals = &launch->region->totals;
            totals->operations++;
            totals->gpu_ns += end - start;
            totals->steady_gpu_ns += gp_steady_part(pass, start, end);
            totals->borrowed_gpu_ns += launch->borrowed ? end - start : 0;
        }
    }
    if (pass->walk.stall.time)
        gp_incident_operation(pass, &stream->key, start);
    if (pass->observer.operation)
        show(pass, seen, launch);
}

static int by_id(const void *a, const void *b)
{
    const struct gp_stream *x = &(*(struct gp_stream_use *const *)a)->key,
                           *y = &(*(struct gp_stream_use *const *)b)->key;
    return x->context != y->context ? GP_ORDER(x->context, y->context) : GP_ORDER(x->id, y->id);
}

void gp_devices_end_process(struct gp_pass *pass)
{
    struct gp_analysis *analysis = pass->analysis;
    GP_EACH (slot, pass->walk.devices) {
        struct gp_device_state *device = *slot;
        if (!device)
            continue;
        struct gp_device_use *use = device->use;
        account_busy_until(pass, device, UINT64_MAX);
        gp_memory_end_device(pass, device);
        if (use->operations) {
            /* A device that worked only during start-up has nothing else to be judged by. */
            if (!GP_BUSY(&use->steady))
                use->steady = use->whole;
            gp_split_add(&analysis->whole, &use->whole);
            gp_split_add(&analysis->steady, &use->steady);
            GP_SORT(use->streams, by_id);
            *GP_ADD(analysis->devices) = use;
        }
        GP_EACH (row, device->row_of_shape) {
            if (*row) {
                (*row)->on_shared_device |= use->shared;
                (*row)->warps_unsound |= use->warps_unsound;
                (*row)->device = (*row)->device->samples ? (*row)->device : use;
            }
        }
        free(device->row_of_shape.items);
        free(device);
    }
    free(pass->walk.devices.items);
    free(pass->walk.stream_of_id.items);
}
