#include "prescan/communication/scan.h"

#include "prescan/communication/batches.h"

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
#define MAKE_ROOM(scan, list)                                     \
    do {                                                          \
        if ((list).count < (scan)->limit)                         \
            break;                                                \
        GP_DROP_FIRST(list, (list).count / 4);                    \
        gp_limit_met((scan)->job->catalog, GP_LIMIT_COLLECTIVES); \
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

void gp_communication_scan_conclude(struct gp_communication_scan *scan)
{
    struct gp_collectives *own = scan->own;
    gp_batches_tie(own);
    own->host = gp_process_meta(scan->job, scan->process, "host");
    if (scan->launches)
        gp_unreserve(scan->launches, GP_MAX_PENDING_CALLS * sizeof *scan->launches);
    GP_HASH_FREE(scan->nodes);
    free(scan->kinds_of_shapes.items);
    free(scan->kinds_of_calls.items);
    free(scan);
}
