#include "model/host/calls.h"

#include "base/text.h"
#include "model/attribution/sources.h"
#include "model/captures.h"
#include "model/host/allocations.h"
#include "model/host/ranges.h"
#include "model/host/threads.h"

enum { MAX_RANGE_STACKS = 256, OUT_OF_MEMORY = 2, NOT_READY = 600 };

#define SHORTEST_POLLING (200 * GP_US)

static const struct {
    const char *pattern;
    enum gp_call_class class;
} classes[] = {
    {"*@(Node|GraphExecUpdate|GraphUpload)*", GP_CALL_OTHER},
    {"*Synchronize*", GP_CALL_SYNC},
    {"*Memcpy*", GP_CALL_COPY},
    {"*@(Launch|Memset|Prefetch)*", GP_CALL_LAUNCH},
    {"*@(Malloc|Alloc|Free|MemCreate|MemRelease|MemMap|MemUnmap|MemSetAccess|HostRegister|"
     "HostUnregister)*",
     GP_CALL_ALLOCATION},
    {"*@(Load|Link|Instantiate)*", GP_CALL_LOADING},
};

void gp_calls_begin(struct gp_tracker *tracker)
{
    tracker->calls.launches = gp_reserve_dense(GP_LAUNCH_SLOTS * sizeof(struct gp_launch));
}

void gp_calls_free(struct gp_tracker *tracker)
{
    gp_unreserve(tracker->calls.launches, GP_LAUNCH_SLOTS * sizeof(struct gp_launch));
    GP_FREE_ALL(tracker->calls.types);
}

static void reset_launch(struct gp_launch *launch, uint64_t correlation)
{
    /* In two parts, for which the compiler uses plain stores. */
    launch->call = (struct gp_call_event){.correlation = (uint32_t)correlation};
    memset(&launch->site, 0, sizeof *launch - sizeof launch->call);
    launch->claimed = true;
}

static struct gp_launch *claim_launch(struct gp_tracker *tracker, uint64_t correlation)
{
    struct gp_launch *launch = &tracker->calls.launches[correlation % GP_LAUNCH_SLOTS];
    /* A page that is read first is mapped twice, which interrupts every other core. */
    *(volatile bool *)&launch->touched = true;
    atomic_signal_fence(memory_order_seq_cst);
    gp_prefetch_launch_after(tracker, correlation);
    if (!gp_find_launch(tracker, correlation))
        reset_launch(launch, correlation);
    return launch;
}

static const struct gp_call_type *type_of(struct gp_tracker *tracker, uint64_t name, bool waited)
{
    struct gp_call_type **slot = GP_AT(tracker->calls.types, 2 * name + waited);
    if (*slot)
        return *slot;
    struct gp_call_type *type = *slot = GP_NEW(struct gp_call_type);
    const char *text = gp_text(tracker->job, name);
    type->name = name;
    type->of_driver = gp_text_matches("cu[[:upper:]]*", text, false);
    type->asynchronous = strstr(text, "Async");
    type->launches_kernel = gp_text_matches("*Launch*Kernel*", text, false);
    type->waits_for_all_streams =
        gp_text_matches("cu*@(Device|Ctx|Thread)Synchronize*", text, false);
    type->frees = strstr(text, "Free");
    type->launches_graph = strstr(text, "GraphLaunch");
    type->ends_capture = gp_text_matches("*@(EndCapture|GraphInstantiate)*", text, false);
    type->polls = gp_text_matches("cu*@(Stream|Event)Query*", text, false);
    type->class = waited ? GP_CALL_SYNC : GP_CALL_OTHER;
    for (size_t i = GP_COUNT(classes); i-- > 0;)
        if (gp_text_matches(classes[i].pattern, text, false))
            type->class = classes[i].class;
    if (type->class == GP_CALL_COPY && type->asynchronous)
        type->class = GP_CALL_ASYNC_COPY;
    return type;
}

static void add_stack_to_context(struct gp_tracker *tracker, struct gp_launch *launch)
{
    const struct gp_node *range = launch->call.context->range;
    launch->call.context = gp_context_call(&tracker->tree, range ? range : tracker->root,
                                           launch->site, launch->python);
}

void gp_calls_take(struct gp_tracker *tracker, const struct gp_call *record)
{
    struct gp_thread_tracker *thread = gp_threads_get(tracker, record->thread);
    struct gp_launch *launch = claim_launch(tracker, record->correlation);
    struct gp_call_event *call = &launch->call;
    if (call->thread) {
        /* The driver's call inside a runtime call that has been counted, or an id that has wrapped.
         */
        if (record->start < call->end || record->end <= call->end)
            return;
        reset_launch(launch, record->correlation);
    }
    const struct gp_call_type *type = type_of(tracker, record->name, false);
    if (type->polls && record->end - record->start >= SHORTEST_POLLING)
        type = type_of(tracker, record->name, true);
    call->start = record->start;
    call->end = record->end;
    call->thread = &thread->thread;
    call->type = type;
    call->number = ++tracker->calls.count;
    tracker->calls.latest_tid = (uint32_t)record->thread;
    call->result = type->polls && record->result == NOT_READY ? 0 : (uint32_t)record->result;
    gp_captures_place_call(tracker, launch);
    gp_ranges_place_call(tracker, launch);
    if (launch->site)
        add_stack_to_context(tracker, launch);
    gp_sources_take_call(tracker, launch);
    gp_history_add(tracker, &thread->calls,
                   (struct gp_host_span){call->start, call->end, record->correlation, type});
    if (type->class == GP_CALL_SYNC && !call->result && !type->polls)
        gp_emit(tracker, GP_EVENT_SYNC, call->start, call->end, call);

    if (!gp_is_selected(tracker->job, call->start) ||
        (tracker->job->options.range && !launch->selection))
        return;
    tracker->counts.launches += type->class == GP_CALL_LAUNCH;
    gp_emit(tracker, GP_EVENT_CALL, call->start, call->end, call);
    if (type->class == GP_CALL_SYNC || type->class == GP_CALL_ALLOCATION)
        gp_emit(tracker, GP_EVENT_WAITING_CALL, call->start, call->end, call);
    if (type->class == GP_CALL_ALLOCATION && call->result == OUT_OF_MEMORY &&
        !strstr(gp_text(tracker->job, type->name), "Host"))
        gp_allocations_take_failure(tracker, launch);
}

void gp_calls_take_stack(struct gp_tracker *tracker, const struct gp_stack *stack)
{
    struct gp_thread_tracker *thread = gp_threads_get(tracker, stack->thread);
    if (!stack->name && !stack->correlation) {
        if (thread->range_stacks.count < MAX_RANGE_STACKS)
            *GP_ADD(thread->range_stacks) = *stack;
        return;
    }
    thread->entered = *stack;
    struct gp_launch *launch = claim_launch(tracker, stack->correlation);
    /* A call that ended long before had the same id only because the ids have wrapped. */
    if (launch->call.thread && launch->call.end + GP_SECOND < stack->time)
        reset_launch(launch, stack->correlation);
    launch->site = gp_call_site_of(tracker->sites, &tracker->known_stacks, stack);
    launch->bytes = stack->bytes;
    launch->python = (uint32_t)stack->python;
    gp_sources_take_stack(tracker, launch, stack);
    if (launch->call.thread)
        add_stack_to_context(tracker, launch);
}

void gp_calls_take_dependency(struct gp_tracker *tracker, const struct gp_dependency *record)
{
    const struct gp_launch *launch = gp_find_call(tracker, record->correlation);
    if (launch)
        gp_emit(tracker, GP_EVENT_DEPENDENCY, record->time, record->time,
                &(struct gp_dependency_event){&launch->call, record});
}

void gp_calls_note_missing(struct gp_tracker *tracker, uint64_t correlation)
{
    const struct gp_launch *slot = &tracker->calls.launches[correlation % GP_LAUNCH_SLOTS];
    tracker->counts.without_launch++;
    if (correlation && slot->claimed &&
        (int32_t)(slot->call.correlation - (uint32_t)correlation) > 0)
        gp_limit_met(tracker->job->catalog, GP_LIMIT_PENDING_CALLS);
}
