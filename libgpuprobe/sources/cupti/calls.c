#include "sources/cupti/calls.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define GRAPH_UPDATES "cu*Graph@(ExecUpdate|Exec*NodeSet*|NodeSetEnabled|Upload)"

/* By name, not by id, so that calls that a later CUDA adds are chosen too. The first match holds.
 */
static const struct {
    const char *pattern;
    enum gp_call_use use;
} choices[] = {
    {"cu64*", GP_CALL_IGNORED},
    {"cu*ProfilerStart", GP_CALL_STARTS},
    {"cu*ProfilerStop", GP_CALL_STOPS},
    {"cuDevicePrimaryCtx@(Retain|Release|Reset)", GP_CALL_CHANGES_CONTEXT},
    {"cu?(Green)Ctx@(Create|Destroy|FromGreenCtx)", GP_CALL_CHANGES_CONTEXT},
    {"cu*StreamBeginCapture*", GP_CALL_BEGINS_CAPTURE},
    {"cu*StreamEndCapture", GP_CALL_ENDS_CAPTURE},
    {"cu?(da)@(Stream|Event)Query", GP_CALL_POLLS},
    {"cu?(da)@(EventRecord*|StreamWaitEvent)", GP_CALL_ORDERS},
    {GRAPH_UPDATES, GP_CALL_ORDERS},
    {"cu*FreeAsync", GP_CALL_ORDERS},
    {"cu*Node*", GP_CALL_IGNORED},
    {"cu*Launch*", GP_CALL_QUEUES},
    {"cu*Memcpy*Async", GP_CALL_COPIES},
    {"cu*Memset*Async", GP_CALL_QUEUES},
    {"cu*MemPrefetch*", GP_CALL_QUEUES},
    {"cu*Memcpy*", GP_CALL_BLOCKS},
    {"cu*Memset*", GP_CALL_BLOCKS},
    {"cu*Synchronize", GP_CALL_BLOCKS},
    {"cu*@(Malloc|MemAlloc)?(Async|FromPoolAsync|Managed|Host)", GP_CALL_ALLOCATES},
    {"cu*HostAlloc", GP_CALL_ALLOCATES},
    {"cuMemCreate", GP_CALL_ALLOCATES},
    {"cu*@(Malloc|MemAllocPitch|Free|HostRegister|HostUnregister)*", GP_CALL_BLOCKS},
    {"cuMem@(Release|Map|Unmap|SetAccess)", GP_CALL_BLOCKS},
    {"cu*GraphInstantiate*", GP_CALL_BLOCKS},
    {"cu*@(Module|Library)Load*", GP_CALL_BLOCKS},
    {"cuLink@(AddData|AddFile|Complete)", GP_CALL_BLOCKS},
};

static const char *const dependencies[] = {
    [GP_EVENT_RECORDED] = "cu?(da)EventRecord?(WithFlags)",
    [GP_STREAM_AWAITS_EVENT] = "cu?(da)StreamWaitEvent",
    [GP_HOST_AWAITS_EVENT] = "cu?(da)Event@(Synchronize|Query)",
    [GP_HOST_AWAITS_STREAM] = "cu?(da)Stream@(Synchronize|Query)",
};

static struct gp_call_kind kinds[2][GP_CALL_IDS];

const struct gp_call_kind *gp_call_kind(CUpti_CallbackDomain domain, uint32_t id)
{
    return &kinds[domain == CUPTI_CB_DOMAIN_DRIVER_API][id < GP_CALL_IDS ? id : 0];
}

size_t gp_call_index(const struct gp_call_kind *kind)
{
    return ((uintptr_t)kind - (uintptr_t)kinds) / sizeof *kind;
}

static bool matches(const struct gp_call_kind *kind, const char *pattern)
{
    return !fnmatch(pattern, kind->name, FNM_EXTMATCH);
}

static void describe(struct gp_call_kind *kind, const char *name)
{
    snprintf(kind->name, sizeof kind->name, "%.*s", (int)strcspn(name, "_"), name);
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        if (matches(kind, choices[i].pattern)) {
            kind->use = choices[i].use;
            break;
        }
    }
    for (unsigned i = GP_EVENT_RECORDED; i < sizeof dependencies / sizeof *dependencies; i++)
        if (matches(kind, dependencies[i]))
            kind->dependency = i;
    kind->per_thread = strstr(name, "_ptsz");
    if (kind->use < GP_CALL_ORDERS)
        return;
    kind->replays = matches(kind, "*GraphLaunch");
    kind->launches = matches(kind, "*Launch*Kernel*");
    kind->may_transfer =
        kind->replays || (kind->use != GP_CALL_ORDERS && matches(kind, "*Mem@(set|cpy)*"));
    kind->instantiates = matches(kind, "*GraphInstantiate*");
    kind->may_load = matches(kind, "*@(Launch|Load)*");
    kind->updates_graph = matches(kind, GRAPH_UPDATES);
    kind->awaits_gpu = kind->use != GP_CALL_ORDERS && matches(kind, "*@(Synchronize|Memcpy*)");
    kind->synchronizes = matches(kind, "*Synchronize");
}

/* Returns the last failure if CUPTI named no call at all. */
static CUptiResult classify(CUpti_CallbackDomain domain)
{
    CUptiResult failure = CUPTI_ERROR_UNKNOWN;
    for (uint32_t id = 1; id < GP_CALL_IDS; id++) {
        const char *name = NULL;
        CUptiResult result = gp_cupti.cuptiGetCallbackName(domain, id, &name);
        if (!result && name)
            describe(&kinds[domain == CUPTI_CB_DOMAIN_DRIVER_API][id], name);
        failure = failure ? result : failure;
    }
    return failure;
}

void gp_calls_classify(void)
{
    CUptiResult runtime = classify(CUPTI_CB_DOMAIN_RUNTIME_API);
    CUptiResult driver = classify(CUPTI_CB_DOMAIN_DRIVER_API);
    gp_cupti_partial(runtime ? driver : runtime, "all CUDA calls");
}
