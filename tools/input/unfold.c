#include "input/unfold.h"

#include "base/units.h"
#include "input/heap.h"

enum { MAX_DEPTH = 1024, MAX_OPEN = 1 << 16, MAX_LANES = 1 << 16, MAX_REPEATS = 1 << 20 };
enum { MAX_DEVICES = 256, MAX_SEGMENTS = 4096, GRAPH_SLOTS = 1 << 16 };

/* Older traces round starts and lengths to this apart, so a child may seem to outlast its parent.
 */
#define ROUNDING GP_US

/* The lanes that are no NVTX domain's. */
#define PYTHON UINT64_MAX
#define OS (UINT64_MAX - 1)

/* What nests on one thread: one domain's ranges, its Python frames, or its waits. */
struct lane {
    uint64_t thread, domain;
    struct open *innermost;
    UT_hash_handle hh;
};

struct open {
    uint64_t key[GP_KEY_WORDS]; /* by its end; of those that end together, the later begun first */
    unsigned kind;
    struct lane *lane; /* NULL for a free range */
    struct open *outer;
    uint64_t id, site; /* a nested row's depth; a frame's stack, once that has been needed */
    union {
        struct gp_folded_range range;
        struct gp_folded_frame frame;
        struct gp_folded_wait wait;
    };
};

/* The steps by which a device's level of memory rose. */
typedef GP_LIST(uint64_t) levels;

struct gp_unfold {
    struct gp_catalog *catalog;
    gp_consumer *consume;
    void *context;
    struct lane *lanes;
    gp_heap open;
    uint64_t opened;
    GP_LIST(struct lane *) feeders; /* the OS lanes of the threads that have launched work */
    uint64_t running, next_repeat, repeats;
    GP_LIST(levels) devices;
    uint64_t *graph_launches; /* their correlations, by the low bits */
    struct gp_unfold_losses losses;
};

size_t gp_row_size(unsigned kind)
{
    return kind < GP_KIND_COUNT      ? gp_schemas[kind].count * sizeof(uint64_t)
           : kind == GP_PYTHON_FRAME ? sizeof(struct gp_folded_frame)
           : kind == GP_OS_WAIT      ? sizeof(struct gp_folded_wait)
           : kind == GP_MEMORY_LEVEL ? sizeof(struct gp_memory_level)
                                     : sizeof(struct gp_folded_range);
}

struct gp_unfold *gp_unfold_new(struct gp_catalog *catalog, bool waits, gp_consumer *consume,
                                void *context)
{
    struct gp_unfold *unfold = GP_NEW(struct gp_unfold);
    *unfold = (struct gp_unfold){catalog, consume, context};
    unfold->running = waits ? gp_catalog_add_text(catalog, "running", strlen("running")) : 0;
    return unfold;
}

static struct lane *find_lane(const struct gp_unfold *unfold, uint64_t thread, uint64_t domain)
{
    const uint64_t key[] = {thread, domain};
    struct lane *lane;
    HASH_FIND(hh, unfold->lanes, key, sizeof key, lane);
    return lane;
}

/* NULL past the limit. */
static struct lane *lane_of(struct gp_unfold *unfold, uint64_t thread, uint64_t domain)
{
    struct lane *lane = find_lane(unfold, thread, domain);
    if (!lane && HASH_COUNT(unfold->lanes) < MAX_LANES) {
        *(lane = GP_NEW(struct lane)) = (struct lane){thread, domain};
        HASH_ADD(hh, unfold->lanes, thread, 2 * sizeof(uint64_t), lane);
    }
    return lane;
}

static void send_state(const struct gp_unfold *unfold, const struct lane *lane, uint64_t time)
{
    struct gp_thread_state state = {time, lane->thread,
                                    lane->innermost ? lane->innermost->wait.name : unfold->running};
    unfold->consume(unfold->context, GP_KIND_thread_state, &state);
}

/* A state lapses unless it is repeated every second, as the recorder does. */
static void repeat_states(struct gp_unfold *unfold, uint64_t time)
{
    for (; unfold->feeders.count && unfold->next_repeat < time && unfold->repeats < MAX_REPEATS;
         unfold->next_repeat += GP_SECOND, unfold->repeats += unfold->feeders.count)
        GP_EACH (lane, unfold->feeders)
            send_state(unfold, *lane, unfold->next_repeat);
}

static void send_edge(const struct gp_unfold *unfold, const struct open *open, bool begins)
{
    const struct gp_folded_range *range = &open->range;
    uint64_t time = begins ? range->start : range->end;
    if (open->lane && open->kind == GP_OS_WAIT)
        send_state(unfold, open->lane, time);
    if (open->kind != GP_NESTED_RANGE && open->kind != GP_FREE_RANGE)
        return;
    struct gp_nvtx event = {time, open->lane ? GP_POP : GP_RANGE_END, range->thread, range->domain,
                            open->id};
    if (begins) {
        event.action = open->lane ? GP_PUSH : GP_RANGE_START;
        event.name = range->name;
        event.category = range->category;
        event.payload_type = range->payload_type;
        event.payload = range->payload;
    }
    unfold->consume(unfold->context, GP_KIND_nvtx, &event);
}

static void close_until(struct gp_unfold *unfold, uint64_t time)
{
    for (struct open *open; unfold->open.count && (open = unfold->open.items[0])->key[0] <= time;) {
        gp_heap_remove_first(&unfold->open);
        bool ended = open->range.end != GP_UNENDED;
        if (ended)
            repeat_states(unfold, open->range.end);
        if (open->lane)
            open->lane->innermost = open->outer;
        if (ended)
            send_edge(unfold, open, false);
        free(open);
    }
}

/* Every kind begins as a range does, with its start, its end and its thread. */
static void open_row(struct gp_unfold *unfold, unsigned kind, struct lane *lane, const void *row)
{
    struct open *outer = lane ? lane->innermost : NULL;
    if ((!lane && kind != GP_FREE_RANGE) || unfold->open.count == MAX_OPEN ||
        (outer && outer->id + 1 == MAX_DEPTH)) {
        unfold->losses.dropped++;
        return;
    }
    struct open *open = GP_NEW(struct open);
    *open = (struct open){.kind = kind, .lane = lane, .outer = outer};
    memcpy(&open->range, row, gp_row_size(kind));
    if (outer && open->range.end > outer->range.end) {
        unfold->losses.clipped +=
            kind == GP_NESTED_RANGE && open->range.end > outer->range.end + ROUNDING;
        open->range.end = outer->range.end;
    }
    open->key[0] = open->range.end;
    open->key[1] = ~++unfold->opened;
    open->id = !lane ? unfold->opened : outer ? outer->id + 1 : 0;
    if (lane)
        lane->innermost = open;
    gp_heap_add(&unfold->open, open);
    send_edge(unfold, open, true);
}

/* Most frames make no CUDA call, so a stack is defined only when one does. */
static uint64_t site_of(struct gp_unfold *unfold, struct open *open)
{
    if (!open || open->site)
        return open ? open->site : 0;
    struct gp_site site = {.caller = site_of(unfold, open->outer),
                           .file = open->frame.file,
                           .function = open->frame.function,
                           .line = open->frame.line};
    return open->site = gp_catalog_define(unfold->catalog, GP_KIND_site, &site);
}

static void note_call(struct gp_unfold *unfold, const struct gp_call *call)
{
    struct lane *lane = find_lane(unfold, call->thread, PYTHON);
    struct gp_stack stack = {call->start, call->thread, call->name, call->correlation,
                             .python = lane ? site_of(unfold, lane->innermost) : 0};
    if (stack.python)
        unfold->consume(unfold->context, GP_KIND_stack, &stack);

    const char *name = gp_catalog_raw_text(unfold->catalog, call->name);
    if (strstr(name, "GraphLaunch")) {
        if (!unfold->graph_launches)
            unfold->graph_launches = gp_allocate(GRAPH_SLOTS, sizeof(uint64_t));
        unfold->graph_launches[call->correlation % GRAPH_SLOTS] = call->correlation;
    }
    /* The host counts as blocked while all its sampled threads are, so only these may be among
     * them. */
    if (unfold->running && strstr(name, "Launch") && !find_lane(unfold, call->thread, OS) &&
        (lane = lane_of(unfold, call->thread, OS))) {
        if (!unfold->feeders.count)
            unfold->next_repeat = call->start + GP_SECOND;
        *GP_ADD(unfold->feeders) = lane;
        send_state(unfold, lane, call->start);
    }
}

/* Older traces do not say that an operation is a graph's; its launch does. */
static void note_operation(const struct gp_unfold *unfold, struct gp_operation *operation)
{
    uint64_t correlation = operation->correlation;
    if (!operation->graph && correlation && unfold->graph_launches)
        operation->graph = unfold->graph_launches[correlation % GRAPH_SLOTS] == correlation;
}

/* A rise is an allocation, whose address is the level beneath it; a fall frees the latest. */
static void set_level(struct gp_unfold *unfold, const struct gp_memory_level *level)
{
    if (level->device >= MAX_DEVICES)
        return;
    levels *steps = GP_AT(unfold->devices, level->device);
    for (;;) {
        uint64_t top = steps->count ? steps->items[steps->count - 1] : 0;
        if (top == level->bytes)
            return;
        struct gp_allocation event = {level->time, level->device, .memory = GP_DEVICE_MEMORY,
                                      .release =
                                          top > level->bytes || steps->count == MAX_SEGMENTS};
        if (event.release) {
            event.address = --steps->count ? steps->items[steps->count - 1] : 0;
            event.bytes = top - event.address;
        } else {
            event.address = top;
            event.bytes = level->bytes - top;
            *GP_ADD(*steps) = level->bytes;
        }
        unfold->consume(unfold->context, GP_KIND_allocation, &event);
    }
}

void gp_unfold_row(struct gp_unfold *unfold, uint64_t due, unsigned kind, void *row)
{
    close_until(unfold, GP_MIN(due, GP_UNENDED - 1));
    repeat_states(unfold, *(uint64_t *)row);
    const struct gp_folded_range *range = row;
    struct lane *lane;
    switch (kind) {
    case GP_NESTED_RANGE:
        open_row(unfold, kind, lane_of(unfold, range->thread, range->domain), row);
        return;
    case GP_FREE_RANGE:
        open_row(unfold, kind, NULL, row);
        return;
    case GP_PYTHON_FRAME:
        open_row(unfold, kind, lane_of(unfold, range->thread, PYTHON), row);
        return;
    case GP_OS_WAIT:
        if ((lane = find_lane(unfold, range->thread, OS)) && !lane->innermost)
            open_row(unfold, kind, lane, row);
        return;
    case GP_MEMORY_LEVEL:
        set_level(unfold, row);
        return;
    case GP_KIND_call:
        note_call(unfold, row);
        break;
    case GP_KIND_kernel:
    case GP_KIND_copy:
    case GP_KIND_fill:
        note_operation(unfold, row);
        break;
    default:
        break;
    }
    unfold->consume(unfold->context, (enum gp_kind)kind, row);
}

struct gp_unfold_losses gp_unfold_finish(struct gp_unfold *unfold)
{
    close_until(unfold, UINT64_MAX);
    struct gp_unfold_losses losses = unfold->losses;
    GP_HASH_FREE(unfold->lanes);
    GP_EACH (steps, unfold->devices)
        free(steps->items);
    free(unfold->devices.items);
    free(unfold->feeders.items);
    free(unfold->open.items);
    free(unfold->graph_launches);
    free(unfold);
    return losses;
}
