/* The stand-in's activity records. */
#include "inside.h"

#include <cupti.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BATCH = 1000 };

union record {
    CUpti_ActivityKind kind;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityAPI call;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityMemcpyPtoP4 peer;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityMemory3 memory;
    CUpti_ActivityOverhead3 overhead;
    CUpti_ActivityContext2 context;
    CUpti_ActivityGraphTrace replay;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static union record pending[BATCH];
static size_t pending_count, aged, buffer_size;
static uint8_t *buffer; /* asked for with the first record, as CUPTI does */
static bool held;
static atomic_bool kind_on[CUPTI_ACTIVITY_KIND_COUNT], has_context;

/* The faults that libgpuprobe/sources/cupti/selection.[ch] work round. */
static atomic_bool kernels_lost, in_slow_flush;
atomic_int standin_fills_being_queued;

static _Thread_local uint32_t graph;
static _Thread_local bool replay_is_whole;
static _Thread_local CUpti_ActivityGraphTrace replay;
static atomic_uint dropped;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;

int standin_failure(const char *function)
{
    const char *wanted = getenv("STANDIN_FAIL");
    size_t length = strlen(function);
    if (!wanted || strncmp(wanted, function, length) != 0 ||
        (wanted[length] && wanted[length] != ':'))
        return 0;
    return wanted[length] ? (int)strtol(wanted + length + 1, NULL, 10) : CUPTI_ERROR_UNKNOWN;
}

/* With the lock held. The oldest `count` go, newest first. */
static void deliver(size_t count)
{
    if (!count)
        return;
    if (buffer_size < count * sizeof *pending)
        abort();
    for (size_t i = 0; i < count; i++)
        memcpy(buffer + i * sizeof *pending, &pending[count - 1 - i], sizeof *pending);
    complete(NULL, 0, buffer, buffer_size, count * sizeof *pending);
    memmove(pending, pending + count, (pending_count -= count) * sizeof *pending);
    aged = 0;
    held = false;
    if (pending_count)
        request(&buffer, &buffer_size, &(size_t){0});
}

static void emit(union record record, bool enabled)
{
    if (!enabled && !kind_on[record.kind])
        return;
    pthread_mutex_lock(&lock);
    if (!pending_count)
        request(&buffer, &buffer_size, &(size_t){0});
    pending[pending_count++] = record;
    if (pending_count == BATCH || (pending_count + 1) * sizeof *pending > buffer_size)
        deliver(pending_count);
    pthread_mutex_unlock(&lock);
}

/* A plain flush gives only what was already waiting at the one before. */
CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    MAY_FAIL();
    if (getenv("STANDIN_SLOW_FLUSH")) {
        in_slow_flush = true;
        usleep(50000);
        in_slow_flush = false;
    }
    pthread_mutex_lock(&lock);
    deliver(flag ? pending_count : held ? 0 : aged);
    aged = pending_count;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *full, size_t used, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof *pending : full;
    *record = (CUpti_Activity *)next;
    return next < full + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

/* CUPTI keeps the names of kernels for good. */
const char *standin_kept(const char *name)
{
    static char *names[256];
    size_t at = 0;
    pthread_mutex_lock(&lock);
    while (names[at] && strcmp(names[at], name) != 0)
        at++;
    if (!names[at])
        names[at] = strdup(name);
    pthread_mutex_unlock(&lock);
    return names[at];
}

#define TIMED \
    .start = start, .end = end, .contextId = 1, .streamId = stream, .correlationId = correlation

void standin_set_graph(uint32_t id)
{
    if (replay.start)
        emit((union record){.replay = replay}, false);
    replay = (CUpti_ActivityGraphTrace){0};
    graph = id;
}

/* The fault that tools/prescan/cut_replays.h describes. A node is known by its kernel's name. */
static void overwrite_end(const char *name, uint64_t end)
{
    pthread_mutex_lock(&lock);
    for (size_t i = pending_count; i--;) {
        CUpti_ActivityKernel9 *kernel = &pending[i].kernel;
        if (pending[i].kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->graphId == graph &&
            kernel->name == name) {
            kernel->end = end;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

void standin_kernel(uint32_t correlation, const char *name, uint64_t start, uint64_t end,
                    uint32_t stream, uint32_t device, int blocks, int shared)
{
    if (kernels_lost)
        return;
    if (graph && replay_is_whole) {
        overwrite_end(standin_kept(name), end);
        start = replay.start ? replay.start : start;
        replay =
            (CUpti_ActivityGraphTrace){CUPTI_ACTIVITY_KIND_GRAPH_TRACE, TIMED, .graphId = graph};
        return;
    }
    if (graph && !kind_on[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL])
        overwrite_end(standin_kept(name), end);
    emit((union record){.kernel = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, TIMED, .deviceId = device,
                                   .name = name ? standin_kept(name) : NULL, .gridX = blocks, 1, 1,
                                   .blockX = 256, 1, 1, .registersPerThread = 32,
                                   .dynamicSharedMemory = shared, .graphId = graph}},
         false);
}

void standin_copy(uint32_t correlation, uint8_t kind, uint8_t memory, uint64_t bytes,
                  uint64_t start, uint64_t end, uint32_t stream)
{
    if (!kind)
        emit((union record){.fill = {CUPTI_ACTIVITY_KIND_MEMSET, TIMED, .bytes = bytes}}, false);
    else if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP)
        emit((union record){.peer = {CUPTI_ACTIVITY_KIND_MEMCPY2, kind, memory, memory, TIMED,
                                     .bytes = bytes, .dstDeviceId = 1}},
             false);
    else
        emit((union record){.copy = {CUPTI_ACTIVITY_KIND_MEMCPY, kind, memory, memory, TIMED,
                                     .bytes = bytes}},
             false);
}

void standin_memory(uint32_t correlation, int release, uint64_t address, uint64_t bytes,
                    uint64_t time)
{
    emit(
        (union record){
            .memory = {CUPTI_ACTIVITY_KIND_MEMORY2,
                       CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION + (unsigned)release,
                       CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, correlation, address, bytes, time}},
        false);
}

void standin_overhead(uint32_t kind, uint64_t start, uint64_t end)
{
    emit((union record){.overhead = {CUPTI_ACTIVITY_KIND_OVERHEAD,
                                     kind,
                                     CUPTI_ACTIVITY_OBJECT_THREAD,
                                     {.pt = {0, (uint32_t)syscall(SYS_gettid)}},
                                     start,
                                     end}},
         false);
}

void standin_hold(int faulted)
{
    pthread_mutex_lock(&lock);
    held = true;
    for (size_t i = 0; faulted && i < pending_count; i++)
        if (pending[i].kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            pending[i].kernel.start = pending[i].kernel.end = 0;
    pthread_mutex_unlock(&lock);
}

void standin_drop(uint32_t count)
{
    dropped += count;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *id)
{
    MAY_FAIL();
    *id = (uint32_t)(uintptr_t)context - 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *id)
{
    *id = (uint32_t)(uintptr_t)context;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id)
{
    *id = (uint32_t)(uintptr_t)stream;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    MAY_FAIL();
    const char *given = getenv("STANDIN_VERSION");
    *version = given ? (uint32_t)strtol(given, NULL, 10) : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = "CUPTI_ERROR_STANDIN";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    MAY_FAIL();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc lend,
                                           CUpti_BuffersCallbackCompleteFunc take_back)
{
    MAY_FAIL();
    request = lend;
    complete = take_back;
    return CUPTI_SUCCESS;
}

static CUptiResult switch_kind(CUpti_ActivityKind kind, bool on)
{
    if (in_slow_flush)
        abort();
    if (atomic_exchange(&kind_on[kind], on) == on)
        return CUPTI_SUCCESS;
    /* As in a busy host, where a launch always comes before the next kind is enabled. */
    if (kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        kernels_lost = on && has_context && !kind_on[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
    if (kind == CUPTI_ACTIVITY_KIND_MEMSET && standin_fills_being_queued)
        emit((union record){.fill = {CUPTI_ACTIVITY_KIND_MEMSET}}, true);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    MAY_FAIL();
    return switch_kind(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        standin_require_whole_contexts();
    return switch_kind(kind, false);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    MAY_FAIL();
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind)
{
    CUptiResult result = cuptiActivityEnable(kind);
    if (!result && kind == CUPTI_ACTIVITY_KIND_CONTEXT && has_context)
        standin_record_context(0);
    return result;
}

bool standin_kind_is_on(CUpti_ActivityKind kind)
{
    return kind_on[kind];
}

void standin_record_call(CUpti_ActivityAPI call, bool enabled)
{
    emit((union record){.call = call}, enabled);
}

void standin_record_context(uint32_t device)
{
    has_context = true;
    const char *green = getenv("STANDIN_GREEN_SMS");
    emit((union record){.context = {CUPTI_ACTIVITY_KIND_CONTEXT, device + 1, device, 0, 7,
                                    .isGreenContext = green != NULL,
                                    .numMultiprocessors =
                                        green ? (uint16_t)strtoul(green, NULL, 10) : 99}},
         false);
}

void standin_begin_replay(void)
{
    replay_is_whole = kind_on[CUPTI_ACTIVITY_KIND_GRAPH_TRACE];
}

void standin_forget_records(void)
{
    for (int kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
        kind_on[kind] = false;
    pthread_mutex_lock(&lock);
    if (pending_count)
        complete(NULL, 0, buffer, buffer_size, 0);
    pending_count = aged = 0;
    held = false;
    pthread_mutex_unlock(&lock);
}
