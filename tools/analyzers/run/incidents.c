/* Works out what happened from the records that CUPTI was forced to give up. A stall looks the same
 * for a kernel that hangs and one that is only long, so it is a hang unless something later shows
 * that the kernel finished. */
#include "tables/incidents.h"
#include "analyzers/analyzer.h"
#include "base/names/names.h"

#define NEVER_OVERDUE (100 * GP_MS)
#define ALWAYS_OVERDUE (10 * GP_SECOND)

static const struct {
    uint64_t error;
    const char *words;
} faults[] = {
    {214, "an uncorrectable ECC error"},
    {220, "an uncorrectable NVLink error"},
    {700, "an illegal memory access"},
    {702, "a launch that timed out"},
    {710, "a device-side assert"},
    {714, "a corrupt or overflowing stack"},
    {715, "an illegal instruction"},
    {716, "a misaligned address"},
    {717, "an invalid address space"},
    {718, "an invalid program counter"},
    {719, "an unspecified launch failure"},
    {226, "an error that the GPU contained"},
    {721, "tensor memory that a kernel did not free"},
    {810, "an MPS client that was terminated"},
};

struct sync {
    uint64_t start, end;
    uint32_t tid;
    bool of_all_streams;
};

struct incidents {
    const struct gp_job *job;
    gp_incident_rows rows;                  /* a process has at most one */
    struct gp_stall stall;                  /* the latest */
    uint64_t synchronised, synchronised_at; /* the correlation id and start of the latest sync */
    GP_LIST(struct sync) last_syncs;        /* by thread */
    uint64_t longest_kernel;
};

static void *create(const struct gp_job *job)
{
    struct incidents *incidents = GP_NEW(struct incidents);
    incidents->job = job;
    return incidents;
}

static char *fault_words(uint64_t error)
{
    const char *words = "a device error";
    for (size_t i = 0; i < GP_COUNT(faults); i++)
        words = faults[i].error == error ? faults[i].words : words;
    return gp_format("%s (%u)", words, (unsigned)error);
}

static bool has_open_kernels(const struct gp_incident_row *incident)
{
    GP_EACH (kernel, incident->unfinished)
        if (!kernel->finished_by_ns)
            return true;
    return false;
}

/* The scene is kept from the first stall that has not cleared, or from a fault. */
static void take_stall(struct incidents *incidents, const struct gp_event *event)
{
    const struct gp_stall_event *stall = event->stall;
    if (!incidents->rows.count)
        *GP_ADD(incidents->rows) = GP_NEW(struct gp_incident_row);
    struct gp_incident_row *incident = incidents->rows.items[0];
    incidents->stall = *stall->record;
    if (incident->error || (!stall->record->error && has_open_kernels(incident)))
        return;
    incident->process = event->process;
    incident->time_ns = stall->record->time;
    incident->error = stall->record->error;
    incident->paused = stall->paused_until > incidents->synchronised_at;
    incident->call = stall->record->name;
    incident->site = stall->site;
    incident->last_finished =
        (struct gp_last_finished){NULL, stall->last_stream, stall->last_end, stall->last_kernel};
    incident->threads.count = 0;
    for (size_t i = 0; i < stall->thread_count; i++) {
        const struct gp_thread_activity *thread = &stall->threads[i];
        *GP_ADD(incident->threads) =
            (struct gp_wait){thread->tid,   thread->call, thread->since,
                             thread->state, thread->site, thread->returned};
    }
}

static char *name_of(const struct gp_job *job, uint64_t shape)
{
    if (!shape)
        return gp_format("a copy or fill");
    return gp_name_brief(gp_text(
        job, ((const struct gp_shape *)gp_catalog_get(job->catalog, GP_KIND_shape, shape))->name));
}

static bool is_before(const struct gp_unfinished *kernel, uint64_t correlation, uint64_t node)
{
    int32_t order = (int32_t)(kernel->correlation - correlation);
    return order < 0 || (!order && kernel->node < node);
}

static bool is_on(const struct gp_unfinished *kernel, const struct gp_stream *stream)
{
    return !memcmp(&kernel->key, stream, sizeof *stream);
}

static void take_first_launch(const struct incidents *incidents, struct gp_unfinished *kernel,
                              const struct gp_untimed_event *untimed)
{
    kernel->correlation = untimed->record->correlation;
    kernel->node = untimed->record->node;
    kernel->site = untimed->site;
    kernel->site_is_of_another_launch = untimed->site_is_borrowed;
    if (untimed->launch) {
        kernel->launched_ns = untimed->launch->start;
        kernel->tid = untimed->launch->thread->tid;
        kernel->region = untimed->launch->context->range;
    }
    uint64_t asked = kernel->launched_ns ? kernel->launched_ns : incidents->stall.since;
    kernel->earliest_start_ns = GP_MIN(GP_MAX(asked, untimed->stream_free_at), kernel->given_up_ns);
}

/* A synchronisation vouches for every kernel if it is of the whole device. If it is of a stream or
 * an event, it vouches for those that its thread launched and that were running while it waited. */
static void vouch(struct gp_incident_row *incident, const struct sync *sync)
{
    GP_EACH (kernel, incident->unfinished)
        if (!kernel->finished_by_ns && sync->end >= kernel->given_up_ns &&
            (sync->of_all_streams ||
             (sync->tid == kernel->tid && sync->start <= kernel->given_up_ns)))
            kernel->finished_by_ns = sync->end;
}

static void take_untimed(struct incidents *incidents, const struct gp_untimed_event *untimed)
{
    const struct gp_stall *stall = &incidents->stall;
    const struct gp_untimed *record = untimed->record;
    /* A fault takes the times of finished kernels too, but a synchronisation shows that they were.
     */
    if (!incidents->rows.count || record->time - stall->time > GP_FLUSH_TAKES ||
        (stall->error && incidents->synchronised &&
         (int32_t)(record->correlation - incidents->synchronised) < 0))
        return;
    struct gp_incident_row *incident = incidents->rows.items[0];
    struct gp_unfinished *kernel = NULL;
    GP_EACH (other, incident->unfinished)
        if (other->given_up_ns == stall->time && other->shape == record->shape &&
            is_on(other, untimed->stream))
            kernel = other;
    if (!kernel && incident->unfinished.count == GP_MAX_UNFINISHED) {
        gp_limit_met(incidents->job->catalog, GP_LIMIT_UNFINISHED);
        return;
    }
    if (!kernel)
        *(kernel = GP_ADD(incident->unfinished)) = (struct gp_unfinished){
            name_of(incidents->job, record->shape), .given_up_ns = stall->time,
            .key = *untimed->stream, .shape = record->shape,
            .newest_correlation = record->correlation};
    if (!kernel->count++ || !is_before(kernel, record->correlation, record->node))
        take_first_launch(incidents, kernel, untimed);
    if ((int32_t)(record->correlation - kernel->newest_correlation) > 0)
        kernel->newest_correlation = record->correlation;
    if (kernel->count == 1 && !stall->error)
        GP_EACH (sync, incidents->last_syncs)
            vouch(incident, sync);
}

static void take_sync(struct incidents *incidents, const struct gp_call_event *call)
{
    struct sync *sync = GP_AT(incidents->last_syncs, call->thread->id.n);
    *sync =
        (struct sync){call->start, call->end, call->thread->tid, call->type->waits_for_all_streams};
    struct gp_incident_row *incident = incidents->rows.count ? incidents->rows.items[0] : NULL;
    if (incident && incident->error)
        return;
    incidents->synchronised = call->correlation;
    incidents->synchronised_at = call->start;
    if (incident)
        vouch(incident, sync);
}

static void take_operation(struct incidents *incidents, const struct gp_operation_event *operation)
{
    uint64_t start = operation->from, ns = operation->work.end - operation->work.start;
    if (operation->work.kernel && ns > incidents->longest_kernel)
        incidents->longest_kernel = ns;
    if (!incidents->rows.count)
        return;
    GP_EACH (kernel, incidents->rows.items[0]->unfinished)
        if (start >= kernel->given_up_ns && is_on(kernel, &operation->stream->key) &&
            (!kernel->finished_by_ns || start < kernel->finished_by_ns))
            kernel->finished_by_ns = start;
}

/* A hang is most likely in the oldest launch, and a fault in the newest. */
static int by_suspicion(const void *a, const void *b, void *incident)
{
    const struct gp_unfinished *x = a, *y = b;
    if (!x->finished_by_ns != !y->finished_by_ns)
        return x->finished_by_ns ? 1 : -1;
    if (((const struct gp_incident_row *)incident)->error)
        return (int32_t)(y->newest_correlation - x->newest_correlation);
    return is_before(y, x->correlation, x->node) - is_before(x, y->correlation, y->node);
}

/* Records may be forced out while a healthy queue is being worked through. */
static bool is_overdue(const struct incidents *incidents, const struct gp_unfinished *kernel)
{
    return !kernel->finished_by_ns &&
           kernel->given_up_ns - kernel->earliest_start_ns >=
               GP_MIN(GP_MAX(2 * incidents->longest_kernel, NEVER_OVERDUE), ALWAYS_OVERDUE);
}

static void judge(const struct incidents *incidents, struct gp_incident_row *incident)
{
    bool stuck = !incident->process->status.clean_end;
    GP_EACH (wait, incident->threads)
        stuck |= wait->call && !wait->returned;
    GP_EACH (kernel, incident->unfinished) {
        kernel->leads = true;
        GP_EACH (other, incident->unfinished)
            kernel->leads &= other->given_up_ns != kernel->given_up_ns ||
                             !is_on(other, &kernel->key) ||
                             !is_before(other, kernel->correlation, kernel->node);
    }
    GP_SORT_WITH(incident->unfinished, by_suspicion, incident);
    incident->error_text = incident->error ? fault_words(incident->error) : NULL;
    incident->kind = incident->error                                              ? GP_FAULT
                     : !incident->unfinished.count                                ? GP_NO_INCIDENT
                     : stuck && is_overdue(incidents, incident->unfinished.items) ? GP_HANG
                                                                                  : GP_LONG_KERNEL;
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    (void)stretch;
    struct incidents *incidents = state;
    if (event->kind == GP_EVENT_KERNEL || event->kind == GP_EVENT_COPY)
        take_operation(incidents, event->operation);
    else if (event->kind == GP_EVENT_SYNC)
        take_sync(incidents, event->call);
    else if (event->kind == GP_EVENT_STALL)
        take_stall(incidents, event);
    else if (event->kind == GP_EVENT_UNTIMED)
        take_untimed(incidents, event->untimed);
    else if (incidents->rows.count)
        judge(incidents, incidents->rows.items[0]);
}

static void merge(void *state, void *part)
{
    struct incidents *more = part;
    if (more->rows.count && more->rows.items[0]->kind)
        GP_MOVE_ALL(((struct incidents *)state)->rows, more->rows);
}

static void finish(void *state, gp_result_tables *tables)
{
    GP_ADD_TABLE(tables, gp_incident_row, ((struct incidents *)state)->rows);
}

static void destroy(void *state)
{
    struct incidents *incidents = state;
    GP_EACH (incident, incidents->rows) {
        GP_EACH (kernel, (*incident)->unfinished)
            free((char *)kernel->name);
        free((*incident)->unfinished.items);
        free((*incident)->threads.items);
        free((char *)(*incident)->error_text);
    }
    GP_FREE_ALL(incidents->rows);
    free(incidents->last_syncs.items);
    free(incidents);
}

const struct gp_analyzer gp_incidents_analyzer = {GP_ON_OPERATIONS | GP_ON(SYNC) | GP_ON(STALL) |
                                                      GP_ON(UNTIMED) | GP_ON(PROCESS_END),
                                                  false,
                                                  create,
                                                  take,
                                                  merge,
                                                  finish,
                                                  destroy};
