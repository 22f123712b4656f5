/* A host program with a scenario for each name, built with the sanitizers too. */
#include "../standin/standin.h"

#include <gpuprobe/gpuprobe.h>

#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long count;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void *work(void *unused)
{
    for (long i = 0; i != count; i++) {
        nvtxRangePushA("work");
        uint32_t call = standin_enter("cudaLaunchKernel", 0, NULL);
        uint64_t start = now(); /* after the entry, which a call never ends before */
        standin_leave("cudaLaunchKernel", call, start, start + 10, 0);
        standin_kernel(call, "_Z4workv", start + 20, start + 30, 7, 0, 1000, 0);
        nvtxRangePop();
        if (i % 50 == 49)
            usleep(5000);
    }
    return unused;
}

/* With a negative count the threads never end, and the program exits under them. */
static void threads(void)
{
    pthread_t all[8];
    standin_start();
    nvtxInitialize(NULL); /* NVTX's own first call races with other threads' calls */
    for (int i = 0; i < 8; i++)
        pthread_create(&all[i], NULL, work, NULL);
    for (int i = 0; i < 8; i++)
        count < 0 ? pthread_detach(all[i]) : pthread_join(all[i], NULL);
    usleep(count < 0 ? 300000 : 0);
}

static void crowd(void)
{
    pthread_t all[256];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)PTHREAD_STACK_MIN + 8192);
    standin_start();
    nvtxInitialize(NULL);
    for (int i = 0; i < 256; i++)
        pthread_create(&all[i], &small, work, NULL);
    for (int i = 0; i < 256; i++)
        pthread_join(all[i], NULL);
}

/* Capture is switched and flushed, and the GPU faults, while other threads launch. */
static void switches(void)
{
    pthread_t all[2];
    long times = count;
    standin_start();
    nvtxInitialize(NULL);
    count = -1;
    for (int i = 0; i < 2; i++)
        pthread_create(&all[i], NULL, work, NULL);
    for (long i = 0; i < times; i++)
        if (gpuprobe_stop() || usleep(500) || gpuprobe_start() || usleep(500) ||
            (i % 100 == 0 && gpuprobe_flush() == -ENODEV))
            exit(1);
    standin_call("cudaDeviceSynchronize", now(), now(), 700, 0);
}

static void *replay_graphs(void *unused)
{
    for (;; usleep(100)) {
        uint32_t call = standin_call("cudaGraphLaunch", now(), now(), 0, 0);
        standin_set_graph(1);
        standin_kernel(call, "_Z4nodev", now(), now() + 10, 7, 0, 1000, 0);
        standin_set_graph(0);
    }
    return unused;
}

/* Capture is switched under threads that launch and replay.
 */
static void cycles(void)
{
    pthread_t all[2];
    long times = count;
    standin_start();
    nvtxInitialize(NULL);
    count = -1;
    pthread_create(&all[0], NULL, work, NULL);
    pthread_create(&all[1], NULL, replay_graphs, NULL);
    for (long i = 0; i < times; i++)
        if (gpuprobe_start() || usleep(2000) || gpuprobe_stop() || usleep(20000))
            exit(1);
}

/* Numbered ranges whose names do not compress, inside one range that stays open. */
static void flood(void)
{
    nvtxRangePushA("outer");
    uint64_t noise = 1;
    for (long i = 0; i != count; i++) {
        char name[64];
        noise = noise * 6364136223846793005u + 1;
        snprintf(name, sizeof name, "%ld %016lx", i, noise);
        nvtxRangePushA(name);
        nvtxRangePop();
        if (i % 500 == 499)
            usleep(2000);
    }
    nvtxRangePop();
}

/* Ranges that each have a name of their own, and then one that has not. */
static void numbered(const char *start)
{
    for (long i = 0; i != count; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s%ld", start, i);
        nvtxRangePushA(name);
        nvtxRangePop();
    }
    nvtxRangePushA("last");
    nvtxRangePop();
}

static void *park(void *barrier)
{
    nvtxRangePushA("init");
    nvtxRangePop();
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

/* Threads that have used NVTX once stay idle while the main one works. */
static void parked(void)
{
    static pthread_barrier_t barrier;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    nvtxInitialize(NULL);
    for (long i = 0; i < count; i++)
        pthread_create(&(pthread_t){0}, &small, park, &barrier);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 500; i++) {
        nvtxRangePushA("step");
        nvtxRangePop();
    }
}

static void every_form(void)
{
    nvtxNameOsThreadW((uint32_t)getpid(), L"maîn");
    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"dom");
    nvtxDomainNameCategoryA(domain, 3, "third");
    nvtxEventAttributes_t event = {NVTX_VERSION,
                                   NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .category = 3,
                                   .payloadType = NVTX_PAYLOAD_TYPE_INT32,
                                   .payload.iValue = -5,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered =
                                       nvtxDomainRegisterStringA(domain, "registered")};
    int depths[] = {nvtxRangePushA("outer"), nvtxRangePushW(L"wide é€"),
                    nvtxDomainRangePushEx(domain, &event)};
    event.payloadType = NVTX_PAYLOAD_TYPE_FLOAT;
    event.payload.fValue = 1.5f;
    nvtxDomainMarkEx(domain, &event);
    printf("%d %d %d", depths[0], depths[1], depths[2]);
    printf(" %d", nvtxDomainRangePop(domain));
    printf(" %d", nvtxRangePop());
    printf(" %d", nvtxRangePop());
    printf(" %d\n", nvtxRangePop());
    nvtxRangeEnd(nvtxRangeStartA("started"));
    nvtxMarkA(NULL);
}

/* NCCL opens the range of a communicator in the plain way, and ends it with a payload. */
static void payloads(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("lib");
    nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = "init"};
    nvtxPayloadData_t data = {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, sizeof count, &count};
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePushPayload(domain, &data, 1);
    nvtxRangePopPayload(domain, &data, 1);
    nvtxRangePopPayload(domain, &data, 1);
    event.message.ascii = "started";
    nvtxRangeEndPayload(domain, nvtxDomainRangeStartEx(domain, &event), &data, 1);
    nvtxDomainRangeEnd(domain, nvtxRangeStartPayload(domain, &data, 1));
}

static void forks(void)
{
    nvtxRangePushA("parent");
    for (int i = 0; i < count; i++) {
        if (!fork()) {
            nvtxRangePushA("child");
            nvtxRangePop();
            exit(0);
        }
    }
    while (wait(NULL) > 0)
        continue;
    nvtxRangePop();
}

static inline __attribute__((always_inline)) uint32_t allocate(uint64_t time)
{
    return standin_call("cudaMalloc", time, time + 1000, 2,
                        (uint64_t)100 << 30); /* the call site */
}

int main(int argc, char **argv)
{
    const char *scenario = argv[1];
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (!strcmp(scenario, "threads")) {
        threads();
    } else if (!strcmp(scenario, "crowd")) {
        crowd();
    } else if (!strcmp(scenario, "switches")) {
        switches();
    } else if (!strcmp(scenario, "cycles")) {
        cycles();
    } else if (!strcmp(scenario, "flood")) {
        flood();
    } else if (!strcmp(scenario, "operators")) {
        numbered("aten::mul, op_id = ");
    } else if (!strcmp(scenario, "steps")) {
        numbered("step ");
    } else if (!strcmp(scenario, "parked")) {
        parked();
    } else if (!strcmp(scenario, "forms")) {
        every_form();
    } else if (!strcmp(scenario, "payloads")) {
        payloads();
    } else if (!strcmp(scenario, "forks")) {
        forks();
    } else if (!strcmp(scenario, "site")) {
        standin_start();
        allocate(now() + 1000000000);
    } else if (!strcmp(scenario, "main-ends-first")) {
        nvtxMarkA("mark");
        pthread_exit(NULL);
    } else if (!strcmp(scenario, "errno")) {
        errno = EDOM;
        nvtxRangePushA("range");
        nvtxRangePop();
        return errno != EDOM;
    }
    return 0;
}
