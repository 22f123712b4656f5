/* Charges the idle time in which the host computes or is blocked, by what that is for: input,
 * compiling, another wait, or work of its own. No time is charged to two of these. */
#include "analyzers/analyzer.h"
#include "model/host/host_activity.h"
#include "tables/costs.h"

enum { RECENT_RANGES = 16 };

/* A framework may take this long to get from one launch to the next. */
#define BRIEF GP_MS

/* A library goes on setting up new code for this many calls after the one that first uses it. */
enum { SETTING_UP = 3 };

/* A range whose name gives a purpose. */
struct range {
    uint64_t number, start, end, name;
    const struct gp_host_thread *thread;
    enum gp_purpose purpose;
};

struct host {
    struct gp_ledger ledger;
    const struct gp_job *job;
    struct range ranges[RECENT_RANGES];
    size_t range_count;
    /* Each answer plus one, by the text or the stack that it is for. */
    GP_LIST(uint8_t) purposes, waits;
    GP_LIST(uint64_t) input_functions;
    uint8_t pins;
    uint64_t loading_ns;         /* since the last gap before a kernel */
    uint64_t load_ns, first_use; /* of the latest load; the number of the launch after it */
};

/* What the pieces of one gap have in common. */
struct gap {
    const struct gp_event *event;
    const struct gp_host_thread *thread; /* that ends it */
    uint64_t running_ns, blocked_ns[GP_WAIT_WRITE + 1];
    bool uploads, follows_download;
    gp_cost running_cost; /* of computation that has no purpose of its own */
};

static void *create(const struct gp_job *job)
{
    struct host *host = GP_NEW(struct host);
    host->job = job;
    return host;
}

static void take_range(struct host *host, const struct gp_range_event *range, bool opens)
{
    uint8_t *known = GP_AT(host->purposes, range->node->name);
    if (!*known)
        *known = (uint8_t)(1 + gp_purpose_of(gp_text(host->job, range->node->name)));
    if (*known == 1 + GP_PURPOSE_UNKNOWN)
        return;
    struct range *slot = NULL;
    for (size_t i = 0; !opens && i < RECENT_RANGES; i++)
        slot = host->ranges[i].number == range->number ? &host->ranges[i] : slot;
    slot = slot ? slot : &host->ranges[host->range_count++ % RECENT_RANGES];
    *slot = (struct range){range->number,     range->start,  opens ? UINT64_MAX : range->end,
                           range->node->name, range->thread, (enum gp_purpose)(*known - 1)};
}

/* The most of a piece that one range with this purpose covers, and that range's name. */
static struct gp_state_time covered(const struct host *host, const struct gap *gap,
                                    struct gp_interval time, enum gp_purpose purpose)
{
    struct gp_state_time most = {0};
    for (size_t i = 0; i < GP_MIN(host->range_count, RECENT_RANGES); i++) {
        const struct range *range = &host->ranges[i];
        uint64_t ns = gp_overlap(range->start, range->end, time.from, time.to);
        if (range->purpose == purpose && range->thread == gap->thread && ns > most.ns)
            most = (struct gp_state_time){.state = range->name, .ns = ns};
    }
    return most;
}

static enum gp_wait_kind wait_of(struct host *host, uint64_t state)
{
    uint8_t *known = GP_AT(host->waits, state);
    if (!*known)
        *known = (uint8_t)(1 + gp_wait_of(gp_text(host->job, state)));
    return (enum gp_wait_kind)(*known - 1);
}

static uint64_t input_function_of(struct host *host, const struct gp_node *context)
{
    uint64_t *known = GP_AT(host->input_functions, context->python);
    if (!*known)
        *known = 1 + gp_input_function_in(host->job, context->python);
    return *known - 1;
}

/* Without a name to go by, the sign is an upload straight after the wait. A lock looks just like a
 * queue of batches, so a wait for a thread counts only beside a DataLoader's thread. */
static bool looks_like_input(struct host *host, const struct gap *gap, enum gp_wait_kind wait)
{
    if (!gap->uploads || gap->blocked_ns[GP_WAIT_WRITE] > gap->blocked_ns[wait] / 4)
        return false;
    if (wait == GP_WAIT_THREAD && !host->pins)
        host->pins = 1 + gp_has_pinning_thread(host->job, gap->event->process);
    return wait == GP_WAIT_FILE || wait == GP_WAIT_CHANNEL ||
           (wait == GP_WAIT_THREAD && host->pins == 1 + true);
}

static bool is_load(const struct gp_gap_piece *piece)
{
    return piece->cause == GP_IDLE_LOADING ||
           (piece->call && piece->call->class == GP_CALL_LOADING);
}

static struct gap survey(struct host *host, const struct gp_event *event)
{
    const struct gp_operation_event *next = event->gap->next;
    struct gap gap = {event, next && next->edges.launch ? next->edges.launch->thread : NULL,
                      .uploads = next && !next->work.kernel && next->work.copy_kind == GP_UPLOAD,
                      .running_cost = GP_COST_HOST_WORK};
    const struct gp_gpu_operation *last = next ? next->edges.previous : NULL;
    gap.follows_download =
        last && !last->kernel && last->copy_kind == GP_DOWNLOAD && last->bytes > GP_TINY_COPY;
    GP_EACH_PIECE (piece, event->gap) {
        if (piece->cause == GP_IDLE_HOST)
            gap.running_ns += piece->end - piece->start;
        else if (piece->cause == GP_IDLE_BLOCKED)
            gap.blocked_ns[wait_of(host, piece->state)] += piece->end - piece->start;
    }
    /* States are sampled, so the edges of a wait look like computation. */
    for (enum gp_wait_kind wait = 0; wait < GP_COUNT(gap.blocked_ns); wait++)
        if (gap.blocked_ns[wait] > 2 * gap.running_ns)
            gap.running_cost =
                looks_like_input(host, &gap, wait) ? GP_COST_INPUT : GP_COST_OTHER_WAIT;
    return gap;
}

/* Returns how much of the piece a range or a function shows to be for input. */
static uint64_t charge_named_input(struct host *host, const struct gap *gap,
                                   const struct gp_gap_piece *piece, struct gp_interval time)
{
    struct gp_state_time input = covered(host, gap, time, GP_PURPOSE_INPUT);
    uint64_t function = input.ns ? 0 : input_function_of(host, piece->context);
    /* The stack is of the call after the piece, so it speaks only for what could be loading. */
    enum gp_wait_kind wait = wait_of(host, piece->state);
    bool could_load = piece->state ? wait >= GP_WAIT_FILE && wait <= GP_WAIT_THREAD
                                   : gap->running_cost != GP_COST_OTHER_WAIT;
    if (function && could_load)
        input = (struct gp_state_time){.state = function, .ns = time.to - time.from};
    gp_ledger_charge(&host->ledger, gap->event, GP_COST_INPUT, piece->context, input.ns);
    gp_ledger_charge(&host->ledger, gap->event, GP_COST_NAMED_INPUT, piece->context, input.ns);
    if (!gap->uploads && piece->cause == GP_IDLE_HOST)
        gp_ledger_charge(&host->ledger, gap->event, GP_COST_INPUT_THEN_KERNEL, piece->context,
                         input.ns);
    gp_ledger_name(&host->ledger, GP_COST_NAMED_INPUT, input.state, input.ns);
    gp_ledger_name(&host->ledger, GP_COST_INPUT, piece->state, input.ns);
    return input.ns;
}

static void charge_piece(struct host *host, const struct gap *gap, const struct gp_gap_piece *piece,
                         struct gp_interval time)
{
    uint64_t ns = time.to - time.from - charge_named_input(host, gap, piece, time);
    gp_cost cost = !piece->state                                              ? gap->running_cost
                   : looks_like_input(host, gap, wait_of(host, piece->state)) ? GP_COST_INPUT
                                                                              : GP_COST_OTHER_WAIT;
    bool is_output = covered(host, gap, time, GP_PURPOSE_OUTPUT).ns > ns / 2;
    if (cost == GP_COST_INPUT && is_output)
        cost = GP_COST_OTHER_WAIT;
    gp_ledger_charge(&host->ledger, gap->event, cost, piece->context, ns);
    gp_ledger_name(&host->ledger, cost, piece->state, ns);
    if (cost == GP_COST_HOST_WORK && gap->running_ns < BRIEF && !gap->uploads)
        gp_ledger_charge(&host->ledger, gap->event, GP_COST_BRIEF_WORK, piece->context, ns);
    if (cost == GP_COST_HOST_WORK && gap->follows_download && !is_output)
        gp_ledger_charge(&host->ledger, gap->event, GP_COST_WORK_ON_DOWNLOAD, piece->context, ns);
    if (gap->uploads && cost != GP_COST_INPUT && !is_output)
        gp_ledger_charge(&host->ledger, gap->event,
                         cost == GP_COST_HOST_WORK ? GP_COST_WORK_THEN_UPLOAD
                                                   : GP_COST_WAIT_THEN_UPLOAD,
                         piece->context, ns);
}

/* Work that is much shorter than the load before it, and a few calls behind, sets that code up. */
static bool sets_up_new_code(const struct host *host, const struct gap *gap,
                             const struct gp_gap_piece *piece)
{
    const struct gp_operation_event *next = gap->event->gap->next;
    return next && next->edges.launch && !gap->uploads && piece->cause == GP_IDLE_HOST &&
           next->edges.launch->number - host->first_use <= SETTING_UP &&
           piece->end - piece->start < host->load_ns / 4;
}

/* A compiler may run in another process, so a wait that ends in a load counts too. */
static void take_gap(struct host *host, const struct gp_event *event,
                     const struct gp_stretch *stretch)
{
    struct gap gap = survey(host, event);
    const struct gp_operation_event *next = event->gap->next;
    bool counted = false;
    GP_EACH_PIECE (piece, event->gap) {
        struct gp_interval time = {GP_MAX(piece->start, stretch->from),
                                   GP_MIN(piece->end, stretch->to)};
        bool of_host = piece->cause == GP_IDLE_HOST || piece->cause == GP_IDLE_BLOCKED;
        if (time.from >= time.to || !(of_host || piece->cause == GP_IDLE_LOADING))
            continue;
        uint64_t ns = time.to - time.from;
        if (!is_load(piece)) {
            if (sets_up_new_code(host, &gap, piece))
                gp_ledger_add(&host->ledger, event, GP_COST_COMPILING, piece->context,
                              (struct gp_tally){ns});
            else
                charge_piece(host, &gap, piece, time);
            continue;
        }
        gp_ledger_add(&host->ledger, event, GP_COST_COMPILING, piece->context,
                      (struct gp_tally){ns, !counted});
        if (!piece->context->site || !piece->context->site->of_library)
            host->loading_ns += ns;
        host->load_ns = (counted ? host->load_ns : 0) + ns;
        host->first_use = next && next->edges.launch ? next->edges.launch->number : 0;
        counted = true;
    }
}

/* A library may clear its workspace between loading a kernel and launching it. */
static void name_loaded_kernel(struct host *host, const struct gp_operation_event *next)
{
    if (!host->loading_ns || !next || !next->work.kernel)
        return;
    gp_ledger_name(&host->ledger, GP_COST_COMPILING, next->work.kernel->key.shape.name,
                   host->loading_ns);
    host->loading_ns = 0;
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    if (event->kind != GP_EVENT_GAP) {
        take_range(state, event->range, event->kind == GP_EVENT_RANGE_OPEN);
        return;
    }
    /* Most gaps are only a launch's. */
    GP_EACH_PIECE (piece, event->gap) {
        if (piece->cause >= GP_IDLE_LOADING && piece->cause <= GP_IDLE_BLOCKED) {
            take_gap(state, event, stretch);
            break;
        }
    }
    name_loaded_kernel(state, event->gap->next);
}

static void destroy(void *state)
{
    struct host *host = state;
    free(host->purposes.items);
    free(host->waits.items);
    free(host->input_functions.items);
    gp_ledger_destroy(state);
}

const struct gp_analyzer gp_host_time_analyzer = {GP_ON(GAP) | GP_ON(RANGE_OPEN) |
                                                      GP_ON(RANGE_CLOSE),
                                                  true,
                                                  create,
                                                  take,
                                                  gp_ledger_merge,
                                                  gp_ledger_finish,
                                                  destroy};
