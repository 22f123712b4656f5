/* The stand-in's calls, callbacks and subscription. It aborts where the real one would harm the
 * program. */
#include "inside.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const calls[] = {NULL,
                                    "cudaLaunchKernel_v7000",
                                    "cudaMemcpyAsync_v3020",
                                    "cudaMemcpy_v3020",
                                    "cudaDeviceSynchronize_v3020",
                                    "cudaMalloc_v3020",
                                    "cudaFree_v3020",
                                    "cudaGraphLaunch_v10000",
                                    "cudaGetDevice_v3020",
                                    "cudaStreamSynchronize_ptsz_v7000",
                                    "cudaProfilerStart_v4000",
                                    "cudaProfilerStop_v4000",
                                    "cudaLibraryLoadData_v12060",
                                    "cudaMemsetAsync_v3020",
                                    "cudaStreamBeginCapture_v10000",
                                    "cudaStreamEndCapture_v10000",
                                    "cudaGraphInstantiate_v12000",
                                    "cudaGraphExecUpdate_v10020",
                                    "cudaEventQuery_v3020",
                                    "cudaEventRecord_v3020",
                                    "cudaStreamWaitEvent_v3020",
                                    "cudaFreeAsync_v11020",
                                    "cuMemCreate_v10020",
                                    "cuDevicePrimaryCtxRetain_v1"};
enum { CALLS = sizeof calls / sizeof *calls };

static atomic_bool call_on[CALLS], callback_on[CALLS], resource_on[CUPTI_CBID_RESOURCE_SIZE],
    state_on, calls_hooked;
static atomic_int captures, contexts_being_made, launches_under_way;
static atomic_uint correlations;
static _Atomic CUpti_CallbackFunc callback;
static _Thread_local bool entry_seen, times_lost;
static _Thread_local uint64_t arguments[2];

static void require(bool condition, const char *otherwise)
{
    if (!condition) {
        fprintf(stderr, "stand-in: %s\n", otherwise);
        abort();
    }
}

void standin_require_no_launch(void)
{
    require(!launches_under_way && !captures,
            "PC sampling was switched beside a launch or a stream capture");
}

void standin_require_whole_contexts(void)
{
    require(!contexts_being_made, "CUPTI was switched while a context was being made");
}

void standin_await_whole_contexts(void)
{
    while (contexts_being_made)
        usleep(1000);
}

static void call_back(bool wanted, CUpti_CallbackDomain domain, uint32_t id, const void *data)
{
    CUpti_CallbackFunc function = callback;
    if (wanted && function)
        function(NULL, domain, id, data);
}

static uint32_t id_of(const char *name)
{
    uint32_t id = 1;
    while (strncmp(calls[id], name, strlen(name)) != 0 || calls[id][strlen(name)] != '_')
        id++;
    return id;
}

static bool is_watched(uint32_t id)
{
    return callback_on[id] || call_on[id] || standin_kind_is_on(CUPTI_ACTIVITY_KIND_RUNTIME);
}

void standin_set_first_argument(uint64_t value)
{
    arguments[0] = value;
}

uint32_t standin_enter(const char *name, uint64_t bytes, const char *symbol)
{
    uint32_t id = id_of(name), correlation = ++correlations;
    arguments[1] = bytes;
    entry_seen = is_watched(id);
    call_back(callback_on[id], CUPTI_CB_DOMAIN_RUNTIME_API, id,
              &(CUpti_CallbackData){CUPTI_API_ENTER, .functionParams = arguments,
                                    .symbolName = symbol ? standin_kept(symbol) : NULL,
                                    .correlationId = correlation});
    standin_fills_being_queued += strstr(name, "Memset") != NULL;
    launches_under_way += strstr(name, "Launch") != NULL;
    contexts_being_made += strstr(name, "CtxRetain") != NULL;
    captures += (strstr(name, "BeginCapture") != NULL) - (strstr(name, "EndCapture") != NULL);
    if (strstr(name, "GraphLaunch"))
        standin_begin_replay();
#ifndef BEFORE_12_6
    if (strstr(name, "Malloc"))
        standin_wait_for_driver();
#endif
    return correlation;
}

void standin_leave(const char *name, uint32_t correlation, uint64_t start, uint64_t end,
                   uint32_t result)
{
    uint32_t id = id_of(name);
    standin_fills_being_queued -= strstr(name, "Memset") != NULL;
    launches_under_way -= strstr(name, "Launch") != NULL;
    contexts_being_made -= strstr(name, "CtxRetain") != NULL;
    times_lost |= entry_seen && !is_watched(id);
    if (times_lost)
        start = 0;
    call_back(callback_on[id], CUPTI_CB_DOMAIN_RUNTIME_API, id,
              &(CUpti_CallbackData){CUPTI_API_EXIT, .functionParams = arguments,
                                    .functionReturnValue = &result, .correlationId = correlation});
    standin_record_call((CUpti_ActivityAPI){CUPTI_ACTIVITY_KIND_RUNTIME, id, start, end, 0,
                                            (uint32_t)syscall(SYS_gettid), correlation, result},
                        call_on[id] && calls_hooked);
}

uint32_t standin_call(const char *name, uint64_t start, uint64_t end, uint32_t result,
                      uint64_t bytes)
{
    uint32_t correlation = standin_enter(name, bytes, NULL);
    standin_leave(name, correlation, start, end, result);
    return correlation;
}

int standin_tracing(void)
{
    int count = standin_kind_is_on(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    for (int id = 1; id < CALLS; id++)
        count += call_on[id];
    return count;
}

int standin_callbacks(void)
{
    int count = 0;
    for (int id = 1; id < CALLS; id++)
        count += callback_on[id];
    return count;
}

int standin_attached(void)
{
    return callback != NULL;
}

void standin_correlate_from(uint32_t id)
{
    correlations = id - 1;
}

void standin_note(const char *what, size_t device)
{
    FILE *log = getenv("STANDIN_LOG") ? fopen(getenv("STANDIN_LOG"), "a") : NULL;
    if (log) {
        fprintf(log, "%s %zu\n", what, device);
        fclose(log);
    }
}

/* A context is its device's number plus one. */
void standin_context_created(uint32_t device)
{
    for (int id = 0; id < CALLS; id++)
        calls_hooked |= call_on[id];
    standin_record_context(device);
    call_back(resource_on[CUPTI_CBID_RESOURCE_CONTEXT_CREATED], CUPTI_CB_DOMAIN_RESOURCE,
              CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
              &(CUpti_ResourceData){(CUcontext)(uintptr_t)(device + 1)});
}

void standin_context_destroyed(uint32_t device)
{
    call_back(resource_on[CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING], CUPTI_CB_DOMAIN_RESOURCE,
              CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
              &(CUpti_ResourceData){(CUcontext)(uintptr_t)(device + 1)});
    standin_note("destroyed", device);
}

void standin_module_event(CUpti_CallbackId id, CUpti_ModuleResourceData *module)
{
    call_back(resource_on[id], CUPTI_CB_DOMAIN_RESOURCE, id,
              &(CUpti_ResourceData){.resourceDescriptor = module});
}

void standin_reload_module(void)
{
    standin_module_event(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
                         &(CUpti_ModuleResourceData){0});
    standin_module_event(CUPTI_CBID_RESOURCE_MODULE_LOADED, &(CUpti_ModuleResourceData){0});
}

void standin_conditional_node(void)
{
    CUpti_GraphData node = {.nodeType = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    call_back(resource_on[CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED], CUPTI_CB_DOMAIN_RESOURCE,
              CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
              &(CUpti_ResourceData){.resourceDescriptor = &node});
}

/* A node is its id. A copy is announced as created too. */
void standin_add_node(uint64_t id, uint64_t original)
{
    CUpti_GraphData node = {.node = (CUgraphNode)id, .originalNode = (CUgraphNode)original};
    const uint32_t ids[] = {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                            CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED};
    for (int i = 0; i < (original ? 2 : 1); i++)
        call_back(resource_on[ids[i]], CUPTI_CB_DOMAIN_RESOURCE, ids[i],
                  &(CUpti_ResourceData){.resourceDescriptor = &node});
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id)
{
    MAY_FAIL();
    *id = (uint64_t)node;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    callback = NULL;
    for (int id = 0; id < CALLS; id++)
        call_on[id] = callback_on[id] = false;
    for (int id = 0; id < CUPTI_CBID_RESOURCE_SIZE; id++)
        resource_on[id] = false;
    return CUPTI_SUCCESS;
}

void standin_shut_down(int fatally)
{
    CUpti_StateData state = {.notification = {CUPTI_ERROR_HARDWARE_BUSY}};
    call_back(fatally && state_on, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
    /* As the real one does, it still says afterwards that the callbacks are on. */
    bool watched = resource_on[CUPTI_CBID_RESOURCE_CONTEXT_CREATED];
    cuptiUnsubscribe(NULL);
    resource_on[CUPTI_CBID_RESOURCE_CONTEXT_CREATED] = watched;
    standin_forget_records();
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    MAY_FAIL();
    *name = domain == CUPTI_CB_DOMAIN_RUNTIME_API && id < CALLS ? calls[id] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
                           void *data)
{
    MAY_FAIL();
    if (callback)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    standin_require_whole_contexts();
    callback = function;
    *subscriber = (CUpti_SubscriberHandle)&callback;
    return CUPTI_SUCCESS;
}

static atomic_bool *switch_of(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return domain == CUPTI_CB_DOMAIN_RESOURCE ? &resource_on[id]
           : domain == CUPTI_CB_DOMAIN_STATE  ? &state_on
                                              : &callback_on[id];
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    MAY_FAIL();
    *switch_of(domain, id) = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain)
{
    return cuptiEnableCallback(on, subscriber, domain, 0);
}

CUptiResult cuptiGetCallbackState(uint32_t *on, CUpti_SubscriberHandle subscriber,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    *on = *switch_of(domain, id);
    return CUPTI_SUCCESS;
}

#ifndef BEFORE_12_6
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t on)
{
    MAY_FAIL();
    call_on[id < CALLS ? id : 0] = on; /* 0 stands for all that no host here makes */
    return CUPTI_SUCCESS;
}
#endif
