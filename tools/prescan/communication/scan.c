#include "prescan/communication/scan.h"

#include "base/containers/search.h"

/* The kernels that a whole job keeps, and as many calls. Each process has at least so many. */
enum { JOB_LIMIT = 3 << 20, LEAST_LIMIT = 256 };

enum { THREADS = 64 };

struct launch {
    uint32_t correlation, batch;
};

struct node {
    uint64_t id;
    uint32_t batch;
    UT_hash_handle hh;
};

struct gp_communication_scan {
    const struct gp_job *job;
    struct gp_process *process;
    struct gp_collectives *own;
    size_t limit;
    GP_LIST(uint8_t) kinds_of_shapes, kinds_of_calls; /* each plus one */

    uint32_t batches;
    struct caller {
        uint64_t thread;
        uint32_t batch;
    } callers[THREADS];
    size_t caller_count;
    bool is_imported;
    struct launch *launches; /* by the low bits of their ids; NULL before the first batch */
    struct node *nodes;
};

struct gp_communication_scan *gp_communication_scan_new(const struct gp_job *job,
                                                        struct gp_process *process)
{
    struct gp_communication_scan *scan = GP_NEW(struct gp_communication_scan);
    scan->job = job;
    scan->process = process;
    scan->own = process->collectives = GP_NEW(struct gp_collectives);
    size_t share = JOB_LIMIT / GP_MAX(job->processes.count, 1);
    scan->limit = GP_MIN(GP_MAX(share, LEAST_LIMIT), GP_MAX_COLLECTIVES);
    return scan;
}

/* The latest are kept, since they hold the steady state and any hang. */
#define MAKE_ROOM(scan, list)                                                             \
    do {                                                                                  \
        if ((list).count < (scan)->limit)                                                 \
            break;                                                                        \
        size_t gone_ = (list).count / 4;                                                  \
        (list).count -= gone_;                                                            \
        memmove((list).items, (list).items + gone_, (list).count * sizeof *(list).items); \
        gp_limit_met((scan)->job->catalog, GP_LIMIT_COLLECTIVES);                         \
    } while (0)

static struct caller *find_caller(struct gp_communication_scan *scan, uint64_t thread)
{
    for (size_t i = 0; i < GP_MIN(scan->caller_count, THREADS); i++)
        if (scan->callers[i].thread == thread)
            return &scan->callers[i];
    return NULL;
}

static void note_launch(struct gp_communication_scan *scan, uint64_t correlation, uint32_t batch)
{
    scan->launches[correlation % GP_MAX_PENDING_CALLS] =
        (struct launch){(uint32_t)correlation, batch};
}

static uint32_t batch_of_launch(const struct gp_communication_scan *scan, uint64_t correlation)
{
    const struct launch *launch =
        scan->launches ? &scan->launches[correlation % GP_MAX_PENDING_CALLS] : NULL;
    return launch && launch->correlation == (uint32_t)correlation ? launch->batch : 0;
}

static uint32_t batch_of_node(const struct gp_communication_scan *scan, uint64_t id)
{
    const struct node *node;
    HASH_FIND(hh, scan->nodes, &id, sizeof id, node);
    return node ? node->batch : 0;
}

static uint32_t join_batch(struct gp_communication_scan *scan, const struct gp_collective *record)
{
    struct caller *caller = find_caller(scan, record->thread);
    if (caller && record->place)
        return caller->batch;
    caller = caller ? caller : &scan->callers[scan->caller_count++ % THREADS];
    *caller = (struct caller){record->thread, ++scan->batches};
    return caller->batch;
}

static void take_collective(struct gp_communication_scan *scan, const struct gp_collective *record)
{
    const char *name = gp_text(scan->job, record->name);
    uint8_t *known = GP_AT(scan->kinds_of_calls, record->name);
    if (!*known)
        *known = (uint8_t)(1 + gp_communication_of_call(name));
    /* NCCL's one-sided calls have a peer, and no counterpart there. */
    if (*known == 1 + GP_OTHER_COLLECTIVE && record->peer)
        return;
    if (!scan->launches)
        scan->launches = gp_reserve(GP_MAX_PENDING_CALLS * sizeof *scan->launches);
    uint32_t batch = join_batch(scan, record);
    MAKE_ROOM(scan, scan->own->calls);
    *GP_ADD(scan->own->calls) =
        (struct gp_collective_call){record->time,
                                    record->communicator,
                                    record->communicator ? record->sequence : 0,
                                    record->bytes,
                                    batch,
                                    (uint32_t)record->peer,
                                    .kind = *known - 1,
                                    .bytes_are_whole = record->correlation != 0};
    scan->is_imported = record->correlation;
    if (scan->is_imported)
        note_launch(scan, record->correlation, batch);
}

/* A communicator that does not block launches from a thread of its own. */
static void take_call(struct gp_communication_scan *scan, const struct gp_call *call)
{
    if (!scan->launches || scan->is_imported)
        return;
    const struct caller *caller = find_caller(scan, call->thread);
    note_launch(scan, call->correlation, caller ? caller->batch : scan->batches);
}

static void take_node(struct gp_communication_scan *scan, const struct gp_captured_node *record)
{
    uint32_t batch = record->original ? batch_of_node(scan, record->original)
                                      : batch_of_launch(scan, record->correlation);
    if (!batch || HASH_COUNT(scan->nodes) >= scan->limit || batch_of_node(scan, record->node))
        return;
    struct node *node = GP_NEW(struct node);
    *node = (struct node){record->node, batch};
    HASH_ADD(hh, scan->nodes, id, sizeof node->id, node);
}

/* Reading a name is slow, and ranks have the same ones. */
static enum gp_collective_kind kind_of_name(const struct gp_job *job, uint64_t name)
{
    _Atomic uint64_t *slot = &job->kinds_of_kernels[name % GP_KNOWN_KERNELS];
    uint64_t known = *slot;
    if (known >> 8 != name + 1)
        *slot = known =
            (name + 1) << 8 | gp_communication_of_kernel(gp_catalog_text(job->catalog, name));
    return (enum gp_collective_kind)(known & 0xff);
}

static enum gp_collective_kind kind_of_shape(struct gp_communication_scan *scan, uint64_t shape)
{
    uint8_t *known = GP_AT(scan->kinds_of_shapes, shape);
    if (!*known) {
        const struct gp_shape *row = gp_catalog_get(scan->job->catalog, GP_KIND_shape, shape);
        *known = (uint8_t)(1 + kind_of_name(scan->job, row->name));
    }
    return (enum gp_collective_kind)(*known - 1);
}

static void take_kernel(struct gp_communication_scan *scan, const struct gp_kernel *kernel)
{
    enum gp_collective_kind kind = kind_of_shape(scan, kernel->shape);
    if (!kind)
        return;
    struct gp_catalog *catalog = scan->job->catalog;
    const struct gp_shape *shape = gp_catalog_get(catalog, GP_KIND_shape, kernel->shape);
    const struct gp_stream *stream = gp_catalog_get(catalog, GP_KIND_stream, kernel->stream);
    bool has_calls = scan->is_imported || strstr(gp_catalog_raw_text(catalog, shape->name), "nccl");
    MAKE_ROOM(scan, scan->own->kernels);
    *GP_ADD(scan->own->kernels) = (struct gp_collective_kernel){
        kernel->start,
        kernel->end,
        gp_process_gpu(scan->process, stream->device),
        .name = (uint32_t)shape->name,
        .batch = !has_calls                            ? 0
                 : kernel->graph && !scan->is_imported ? batch_of_node(scan, kernel->node)
                                                       : batch_of_launch(scan, kernel->correlation),
        .kind = (uint8_t)kind,
        .is_replayed = kernel->graph != 0};
}

void gp_communication_scan_take(struct gp_communication_scan *scan, enum gp_kind kind,
                                const void *record)
{
    if (kind == GP_KIND_kernel)
        take_kernel(scan, record);
    else if (kind == GP_KIND_call)
        take_call(scan, record);
    else if (kind == GP_KIND_collective)
        take_collective(scan, record);
    else if (kind == GP_KIND_captured_node)
        take_node(scan, record);
}

struct batch {
    struct gp_collective_call *items;
    size_t count;
};

static int by_batch(const void *a, const void *b)
{
    const struct gp_collective_call *x = a, *y = b;
    return x->batch != y->batch ? GP_ORDER(x->batch, y->batch) : gp_calls_by_channel(a, b);
}

static struct batch calls_of(const struct gp_collectives *own, uint32_t batch)
{
    size_t low = GP_COUNT_LEADING(call, own->calls, call->batch < batch), high = low;
    while (high < own->calls.count && own->calls.items[high].batch == batch)
        high++;
    return (struct batch){high > low ? own->calls.items + low : NULL, high - low};
}

static void describe_exchange(struct gp_collective_kernel *kernel, struct batch batch)
{
    uint64_t bytes[2] = {0}, peers[2] = {0};
    GP_EACH (call, batch) {
        bool receives = call->kind == GP_RECV;
        bytes[receives] += call->bytes;
        peers[receives] +=
            call == batch.items || call->kind != call[-1].kind || call->peer != call[-1].peer;
    }
    kernel->kind = !peers[1] ? GP_SEND : !peers[0] ? GP_RECV : GP_SEND_RECV;
    kernel->bytes = bytes[!peers[0]];
    kernel->peer = batch.items->peer;
    kernel->peers = (uint16_t)GP_MIN(GP_MAX(peers[0], peers[1]), UINT16_MAX);
}

static void describe_collective(struct gp_collective_kernel *kernel, struct batch batch)
{
    kernel->kind = batch.items->kind;
    GP_EACH (call, batch) {
        kernel->kind = call->kind == kernel->kind ? kernel->kind : GP_OTHER_COLLECTIVE;
        kernel->bytes += call->bytes;
    }
    kernel->sequence = kernel->is_replayed ? 0 : batch.items->sequence;
    kernel->bytes_are_whole = batch.items->bytes_are_whole;
    kernel->has_bytes = kernel->bytes || !kernel->bytes_are_whole;
}

/* Which kernel of a batch is for which of several communicators is not on record. */
static void describe(struct gp_collective_kernel *kernel, struct batch batch)
{
    const struct gp_collective_call *first = batch.items, *last = first + batch.count - 1;
    if (first->communicator != last->communicator)
        return;
    kernel->communicator = first->communicator;
    kernel->has_bytes = true;
    if (gp_is_point_to_point(first->kind))
        describe_exchange(kernel, batch);
    else
        describe_collective(kernel, batch);
}

static void tie(struct gp_collectives *own, struct gp_collective_kernel *kernel)
{
    struct batch batch = calls_of(own, kernel->batch);
    if (!batch.items)
        return;
    const struct gp_collective_kernel *earlier =
        batch.items->kernel ? &own->kernels.items[batch.items->kernel - 1] : NULL;
    kernel->continues = earlier && earlier->gpu == kernel->gpu;
    if (kernel->continues)
        kernel->piece = GP_MIN(earlier->piece + 1, UINT8_MAX);
    describe(kernel, batch);
    if (!kernel->is_replayed)
        GP_EACH (call, batch)
            call->kernel = (uint32_t)(kernel - own->kernels.items) + 1;
}

/* One thread that drives several GPUs makes a call for each in one batch. */
static void share_among_gpus(struct gp_collectives *own)
{
    const struct gp_collective_kernel *first = own->kernels.items;
    if (!own->kernels.count || first->gpu == first[own->kernels.count - 1].gpu)
        return;
    uint16_t *gpus = gp_allocate(own->calls.count + 1, sizeof *gpus);
    for (int pass = 0; pass < 2; pass++) {
        GP_EACH (kernel, own->kernels) {
            struct batch batch = calls_of(own, kernel->batch);
            if (!batch.count || kernel->is_replayed || (kernel->continues && !pass))
                continue;
            if (pass)
                kernel->bytes /= GP_MAX(gpus[batch.items - own->calls.items], 1);
            else
                gpus[batch.items - own->calls.items]++;
        }
    }
    free(gpus);
}

void gp_communication_scan_conclude(struct gp_communication_scan *scan)
{
    struct gp_collectives *own = scan->own;
    gp_collective_kernels_sort(own);
    GP_SORT(own->calls, by_batch);
    GP_EACH (kernel, own->kernels)
        tie(own, kernel);
    share_among_gpus(own);
    GP_SORT(own->calls, gp_calls_by_channel);
    own->host = gp_process_meta(scan->job, scan->process, "host");
    if (scan->launches)
        gp_unreserve(scan->launches, GP_MAX_PENDING_CALLS * sizeof *scan->launches);
    GP_HASH_FREE(scan->nodes);
    free(scan->kinds_of_shapes.items);
    free(scan->kinds_of_calls.items);
    free(scan);
}
