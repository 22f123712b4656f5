/* Works out what happened from the records that CUPTI was forced to give up. A stall looks the same
 * for a kernel that hangs and one that is only long, so it is a hang unless something later shows
 * that the kernel finished. */
#include "analysis/pass.h"

#include "base/names.h"
#include "base/text.h"

enum { MAX_UNFINISHED = 256, MAX_WAITS = 64 };

#define NEVER_OVERDUE (100 * GP_MS)
#define ALWAYS_OVERDUE (10 * GP_SECOND)

const char *const gp_incident_names[] = {NULL, "long-kernel", "hang", "fault"};

static const struct {
    uint64_t error;
    const char *words;
} faults[] = {
    {214, "an uncorrectable ECC error"},    {220, "an uncorrectable NVLink error"},
    {700, "an illegal memory access"},      {702, "a launch that timed out"},
    {710, "a device-side assert"},          {714, "a corrupt or overflowing stack"},
    {715, "an illegal instruction"},        {716, "a misaligned address"},
    {717, "an invalid address space"},      {718, "an invalid program counter"},
    {719, "an unspecified launch failure"},
};

char *gp_fault_words(uint64_t error)
{
    const char *words = "a device error";
    for (size_t i = 0; i < GP_COUNT(faults); i++)
        words = faults[i].error == error ? faults[i].words : words;
    return gp_format("%s (%u)", words, (unsigned)error);
}

/* A stack is taken as a call is entered, and the call's record is made when it returns. */
static struct gp_wait wait_of(struct gp_pass *pass, const struct gp_host_thread *thread,
                              uint64_t time)
{
    struct gp_wait wait = {thread->id, .state = thread->state};
    const struct gp_history *calls = &thread->calls;
    const struct gp_span *last =
        calls->spans.count ? &calls->spans.items[calls->spans.count - 1] : NULL;
    const struct gp_launch *entered = gp_host_launch(pass, thread->entered.correlation);
    if (last && last->end > time) {
        entered = gp_host_launch(pass, last->what);
        wait = (struct gp_wait){thread->id,  last->row->name, last->what,
                                last->start, thread->state,   entered ? entered->place : NULL,
                                true};
    } else if (thread->entered.name && entered && !entered->thread &&
               (!last || last->start < thread->entered.time)) {
        wait = (struct gp_wait){thread->id,           thread->entered.name, entered->correlation,
                                thread->entered.time, thread->state,        entered->place};
    }
    return wait;
}

static bool has_open_kernels(const struct gp_incident *incident)
{
    GP_EACH (kernel, incident->unfinished)
        if (!kernel->finished_by)
            return true;
    return false;
}

/* The scene is kept from the first stall that has not cleared, or from a fault. */
static void set_scene(struct gp_pass *pass, const struct gp_stall *stall)
{
    struct gp_incident *incident = &pass->walk.process->incident;
    const struct gp_launch *call = stall->error ? gp_host_launch(pass, stall->correlation) : NULL;
    incident->time = stall->time;
    incident->error = stall->error;
    incident->paused = pass->walk.pause.end > pass->walk.synchronised_at;
    incident->call = stall->name;
    incident->place = call ? call->place : NULL;
    incident->last_finished = pass->walk.last_kernel.row;
    incident->last_end = pass->walk.last_kernel.end;
    incident->last_stream = pass->walk.last_kernel.stream;
    incident->waits.count = 0;
    for (const struct gp_host_thread *thread = pass->walk.threads; thread;
         thread = thread->hh.next) {
        struct gp_wait wait = wait_of(pass, thread, stall->time);
        if ((wait.call || wait.state) && incident->waits.count < MAX_WAITS)
            *GP_ADD(incident->waits) = wait;
    }
}

void gp_incident_stall(struct gp_pass *pass, const struct gp_stall *stall)
{
    const struct gp_incident *incident = &pass->walk.process->incident;
    if (!gp_is_selected(pass, stall->time))
        return;
    if (!incident->error && (stall->error || !has_open_kernels(incident)))
        set_scene(pass, stall);
    pass->walk.stall = *stall;
}

static char *name_of(const struct gp_analysis *analysis, uint64_t shape)
{
    uint64_t name =
        ((const struct gp_shape *)gp_catalog_get(analysis->catalog, GP_KIND_shape, shape))->name;
    if (!name)
        return gp_format("%s", shape ? "(no name)" : "a copy or fill");
    char *plain = gp_name_demangle(gp_text(analysis, name), false), *brief = gp_name_shorten(plain);
    free(plain);
    return brief;
}

static bool is_before(const struct gp_unfinished *kernel, uint64_t correlation, uint64_t node)
{
    int32_t order = (int32_t)(kernel->correlation - correlation);
    return order < 0 || (!order && kernel->node < node);
}

static void take_launch(struct gp_pass *pass, struct gp_unfinished *kernel,
                        const struct gp_untimed *untimed)
{
    const struct gp_launch *launch = gp_host_launch(pass, untimed->correlation);
    const struct gp_stream_use *stream = *GP_AT(pass->walk.stream_of_id, untimed->stream);
    const struct gp_kernel_row *row =
        *GP_AT(gp_device_state(pass, kernel->stream.device)->row_of_shape, untimed->shape);
    kernel->correlation = untimed->correlation;
    kernel->node = untimed->node;
    kernel->place_is_borrowed = !launch || !launch->place;
    kernel->place = !kernel->place_is_borrowed ? launch->place : row ? row->place : NULL;
    if (launch && launch->thread) {
        kernel->launched = launch->start;
        kernel->thread = launch->thread->id;
        kernel->region = launch->region;
    }
    kernel->earliest = GP_MAX(kernel->launched ? kernel->launched : pass->walk.stall.since,
                              stream ? stream->busy_until : 0);
    kernel->earliest = GP_MIN(kernel->earliest, kernel->given_up);
}

/* A synchronisation vouches for every kernel if it is of the whole device. If it is of a stream or
 * an event, it vouches for those that its thread launched and that were running while it waited. */
static void take_sync(struct gp_pass *pass, const struct gp_span *call, uint32_t thread)
{
    bool whole_device = gp_text_matches("cu*@(Device|Ctx|Thread)Synchronize*",
                                        gp_text(pass->analysis, call->row->name), false);
    GP_EACH (kernel, pass->walk.process->incident.unfinished)
        if (!kernel->finished_by && call->end >= kernel->given_up &&
            (whole_device || (thread == kernel->thread && call->start <= kernel->given_up)))
            kernel->finished_by = call->end;
}

void gp_incident_untimed(struct gp_pass *pass, const struct gp_untimed *untimed)
{
    const struct gp_stall *stall = &pass->walk.stall;
    struct gp_incident *incident = &pass->walk.process->incident;
    const struct gp_stream *stream =
        gp_catalog_get(pass->analysis->catalog, GP_KIND_stream, untimed->stream);
    /* A fault takes the times of finished kernels too, but a synchronisation shows that they were.
     */
    if (!stall->time || untimed->time - stall->time > GP_FLUSH_TAKES ||
        (stall->error && pass->walk.synchronised &&
         (int32_t)(untimed->correlation - pass->walk.synchronised) < 0))
        return;
    struct gp_unfinished *kernel = NULL;
    GP_EACH (other, incident->unfinished)
        if (other->given_up == stall->time && other->shape == untimed->shape &&
            !memcmp(&other->stream, stream, sizeof *stream))
            kernel = other;
    if (!kernel && incident->unfinished.count == MAX_UNFINISHED) {
        pass->analysis->trust.past_limits++;
        return;
    }
    if (!kernel)
        *(kernel = GP_ADD(incident->unfinished)) =
            (struct gp_unfinished){*stream, untimed->shape, name_of(pass->analysis, untimed->shape),
                                   .newest = untimed->correlation, .given_up = stall->time};
    if (!kernel->count++ || !is_before(kernel, untimed->correlation, untimed->node))
        take_launch(pass, kernel, untimed);
    if ((int32_t)(untimed->correlation - kernel->newest) > 0)
        kernel->newest = untimed->correlation;
    if (kernel->count == 1 && !stall->error)
        for (const struct gp_host_thread *thread = pass->walk.threads; thread;
             thread = thread->hh.next)
            if (thread->last_sync.row)
                take_sync(pass, &thread->last_sync, thread->id);
}

void gp_incident_sync(struct gp_pass *pass, struct gp_host_thread *thread, struct gp_span call)
{
    thread->last_sync = call;
    if (!pass->walk.process->incident.error) {
        pass->walk.synchronised = call.what;
        pass->walk.synchronised_at = call.start;
        if (pass->walk.stall.time)
            take_sync(pass, &call, thread->id);
    }
}

void gp_incident_operation(struct gp_pass *pass, const struct gp_stream *stream, uint64_t start)
{
    GP_EACH (kernel, pass->walk.process->incident.unfinished)
        if (start >= kernel->given_up && !memcmp(&kernel->stream, stream, sizeof *stream) &&
            (!kernel->finished_by || start < kernel->finished_by))
            kernel->finished_by = start;
}

/* A hang is most likely in the oldest launch, and a fault in the newest. */
static int by_suspicion(const void *a, const void *b, void *after_fault)
{
    const struct gp_unfinished *x = a, *y = b;
    if (!x->finished_by != !y->finished_by)
        return x->finished_by ? 1 : -1;
    if (*(bool *)after_fault)
        return (int32_t)(y->newest - x->newest);
    return is_before(y, x->correlation, x->node) - is_before(x, y->correlation, y->node);
}

/* Records may be forced out while a healthy queue is being worked through. */
static bool is_overdue(const struct gp_pass *pass, const struct gp_unfinished *kernel)
{
    uint64_t waited = kernel->given_up - kernel->earliest, longest = 0;
    GP_EACH (row, pass->analysis->kernels)
        longest = GP_MAX(longest, (*row)->durations.max);
    return !kernel->finished_by &&
           waited >= GP_MIN(GP_MAX(2 * longest, NEVER_OVERDUE), ALWAYS_OVERDUE);
}

void gp_incident_end_process(struct gp_pass *pass)
{
    struct gp_process *process = pass->walk.process;
    struct gp_incident *incident = &process->incident;
    bool stuck = false, fault = incident->error;
    GP_EACH (wait, incident->waits)
        stuck |= wait->call && !wait->returned;
    GP_EACH (kernel, incident->unfinished) {
        struct gp_track *unobserved =
            &gp_process_device(process, kernel->stream.device)->unobserved;
        gp_track_cover(pass->analysis, unobserved, kernel->earliest,
                       kernel->finished_by ? kernel->finished_by : process->end);
        kernel->leads = true;
        GP_EACH (other, incident->unfinished)
            kernel->leads &= other->given_up != kernel->given_up ||
                             memcmp(&other->stream, &kernel->stream, sizeof kernel->stream) != 0 ||
                             !is_before(other, kernel->correlation, kernel->node);
    }
    GP_SORT_WITH(incident->unfinished, by_suspicion, &fault);
    incident->kind =
        fault                         ? GP_FAULT
        : !incident->unfinished.count ? GP_NO_INCIDENT
        : is_overdue(pass, incident->unfinished.items) && (stuck || !process->status.clean_end)
            ? GP_HANG
            : GP_LONG_KERNEL;
}
