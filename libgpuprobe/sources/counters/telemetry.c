#include "sources/counters/telemetry.h"

#include "settings.h"
#include "sources/budget.h"
#include "sources/driver.h"
#include "sources/library.h"
#include "store/clock.h"
#include "store/pause.h"
#include "store/worker.h"
#include "store/writer.h"

#include <nvml.h>
#include <stdio.h>
#include <unistd.h>

/* Much closer together than this, GPM gives zeros and NaN. */
#define PERIOD (200 * GP_MS)

/* Newer headers deprecate the throttle call for one that older drivers lack. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* clang-format off */
#define REQUIRED(X)                                                                            \
    X(nvmlInit) X(nvmlDeviceGetHandleByUUID) X(nvmlDeviceGetUtilizationRates)                  \
    X(nvmlDeviceGetPowerUsage) X(nvmlDeviceGetEnforcedPowerLimit) X(nvmlDeviceGetClockInfo)    \
    X(nvmlDeviceGetMaxClockInfo) X(nvmlDeviceGetCurrentClocksThrottleReasons)                  \
    X(nvmlDeviceGetMemoryInfo) X(nvmlDeviceGetComputeRunningProcesses) X(nvmlSystemGetDriverVersion) \
    X(nvmlDeviceGetDeviceHandleFromMigDeviceHandle)
#define GPM(X) X(nvmlGpmSampleAlloc) X(nvmlGpmSampleGet) X(nvmlGpmMetricsGet)

static struct {
    REQUIRED(GP_FUNCTION_MEMBER)
    GPM(GP_FUNCTION_MEMBER)
    bool has_gpm;
} nvml;
/* clang-format on */

enum { SLOW_EVERY = 5, OVER_BUDGET_EVERY = 10, MAX_PROCESSES = 64 };

struct device {
    nvmlDevice_t handle, instance; /* the card, and our part of it under MIG */
    nvmlGpmSample_t gpm[2];
    _Atomic(nvmlDevice_t) published; /* `instance`, for other threads */
    unsigned readings;
    bool looked_up, has_previous;
    uint64_t limit_mw, max_sm_mhz, processes, process_memory;
};

static struct gp_worker worker;
static struct device devices[GP_MAX_DEVICES];
static void (*note_loading)(void);
static atomic_bool has_started;

static bool load(void)
{
    void *library = dlopen("libnvidia-ml.so.1", GP_OPEN_FLAGS);
    bool found = library;
#define LOAD(name) found = found && GP_FUNCTION_LOAD(nvml, library, name);
    REQUIRED(LOAD)
    if (!found || nvml.nvmlInit())
        return false;
    note_loading();
    GPM(LOAD)
    nvml.has_gpm = found;
    char version[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE];
    if (!nvml.nvmlSystemGetDriverVersion(version, sizeof version))
        gp_post_meta("driver", "%s", version);
    return true;
}

static uint64_t share_of(const nvmlGpmMetric_t *metric)
{
    bool sound = !metric->nvmlReturn && metric->value >= 0 && metric->value <= 110;
    return sound ? (uint64_t)(metric->value * 10 + 0.5) + 1 : 0;
}

static void read_gpm(struct device *device, struct gp_telemetry *record)
{
    nvmlGpmSample_t before = device->gpm[device->readings % 2],
                    now = device->gpm[(device->readings + 1) % 2];
    bool had_previous = device->has_previous;
    device->has_previous = before && now && !nvml.nvmlGpmSampleGet(device->handle, now);
    if (!had_previous || !device->has_previous)
        return;

    /* A newer driver may have a longer array of metrics in this struct than our header has. */
    static struct {
        nvmlGpmMetricsGet_t get;
        nvmlGpmMetric_t slack[1024];
    } request;
    nvmlGpmMetricsGet_t *get = &request.get;
    get->version = NVML_GPM_METRICS_GET_VERSION;
    get->numMetrics = 4;
    get->sample1 = before;
    get->sample2 = now;
    get->metrics[0].metricId = NVML_GPM_METRIC_SM_UTIL;
    get->metrics[1].metricId = NVML_GPM_METRIC_SM_OCCUPANCY;
    get->metrics[2].metricId = NVML_GPM_METRIC_ANY_TENSOR_UTIL;
    get->metrics[3].metricId = NVML_GPM_METRIC_DRAM_BW_UTIL;
    if (nvml.nvmlGpmMetricsGet(get))
        return;
    record->sm_active = share_of(&get->metrics[0]);
    record->occupancy = share_of(&get->metrics[1]);
    record->tensor = share_of(&get->metrics[2]);
    record->dram = share_of(&get->metrics[3]);
}

/* A reading plus one, or 0 if it failed. */
#define READ(function, ...) (nvml.function(device->handle, __VA_ARGS__) ? 0 : value + UINT64_C(1))

static void read_slow(struct device *device)
{
    unsigned value = 0;
    device->limit_mw = READ(nvmlDeviceGetEnforcedPowerLimit, &value);
    device->max_sm_mhz = READ(nvmlDeviceGetMaxClockInfo, NVML_CLOCK_SM, &value);
    nvmlProcessInfo_t list[MAX_PROCESSES];
    value = MAX_PROCESSES;
    device->published = device->instance;
    nvmlReturn_t result = nvml.nvmlDeviceGetComputeRunningProcesses(device->instance, &value, list);
    device->processes = !result || result == NVML_ERROR_INSUFFICIENT_SIZE ? value + 1 : 0;
    /* In a container the ids are the host's, but a process that is alone on the GPU is this one. */
    device->process_memory = 0;
    for (unsigned i = 0; !result && i < value; i++)
        if ((value == 1 || list[i].pid == (unsigned)getpid()) &&
            list[i].usedGpuMemory != (unsigned long long)NVML_VALUE_NOT_AVAILABLE)
            device->process_memory = list[i].usedGpuMemory + 1;
}

static void look_up(struct device *device, const char *uuid)
{
    char mig[GP_UUID_SIZE];
    snprintf(mig, sizeof mig, "MIG%s", *uuid ? uuid + 3 : "");
    if (!nvml.nvmlDeviceGetHandleByUUID(uuid, &device->handle)) {
        device->instance = device->handle;
        /* These shares are the whole card's, so they are not read under MIG. */
        for (int i = 0; i < 2 && nvml.has_gpm; i++)
            nvml.nvmlGpmSampleAlloc(&device->gpm[i]);
    } else if (nvml.nvmlDeviceGetHandleByUUID(mig, &device->instance) ||
               nvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(device->instance,
                                                                 &device->handle)) {
        device->handle = NULL;
        gp_post_notice("telemetry", false,
                       "power, clocks and memory are not recorded: NVML does not know %s.", uuid);
    }
}

static void read_device(uint32_t id)
{
    struct device *device = &devices[id];
    if (!device->looked_up)
        look_up(device, gp_driver_uuid(id));
    device->looked_up = true;
    if (!device->handle)
        return;
    if (device->readings++ % SLOW_EVERY == 0)
        read_slow(device);

    unsigned value = 0;
    unsigned long long reasons;
    nvmlUtilization_t use;
    nvmlMemory_t memory;
    struct gp_telemetry record = {.device = id,
                                  .limit_mw = device->limit_mw,
                                  .max_sm_mhz = device->max_sm_mhz,
                                  .processes = device->processes,
                                  .process_memory = device->process_memory};
    record.power_mw = READ(nvmlDeviceGetPowerUsage, &value);
    record.sm_mhz = READ(nvmlDeviceGetClockInfo, NVML_CLOCK_SM, &value);
    record.memory_mhz = READ(nvmlDeviceGetClockInfo, NVML_CLOCK_MEM, &value);
    if (!nvml.nvmlDeviceGetUtilizationRates(device->instance, &use))
        record.utilisation = use.gpu * 10 + 1;
    if (!nvml.nvmlDeviceGetCurrentClocksThrottleReasons(device->handle, &reasons))
        record.throttle = reasons + 1;
    if (!nvml.nvmlDeviceGetMemoryInfo(device->instance, &memory)) {
        record.memory_used = memory.used + 1;
        record.memory_free = memory.free + 1;
    }
    read_gpm(device, &record);
    record.time = gp_now();
    gp_post(GP_KIND_telemetry, &record);
}

static void run(void)
{
    gp_budget_begin_step();
    bool loaded = load();
    gp_budget_end_step();
    if (!loaded) {
        gp_post_notice("telemetry", false,
                       "power and clocks are not recorded: libnvidia-ml.so.1 could not be used.");
        has_started = true;
        return;
    }
    unsigned turn = 0;
    do {
        /* Between always-on's windows these readings are all that there is. */
        bool wanted = (!gp_paused() || gp_settings.capture == GP_CAPTURE_ALWAYS_ON) &&
                      (gp_budget_allows(GP_FOR_SAMPLERS) || ++turn % OVER_BUDGET_EVERY == 0);
        for (uint64_t left = wanted ? gp_driver_devices() : 0; left; left &= left - 1) {
            gp_budget_begin_step();
            read_device((uint32_t)__builtin_ctzll(left));
            gp_budget_end_step();
        }
        has_started = true;
    } while (gp_worker_sleep(&worker, PERIOD) && gp_writer_running());
}

void gp_telemetry_start(void (*loaded)(void), uint64_t deadline)
{
    if (!note_loading && gp_settings.telemetry) {
        note_loading = loaded;
        gp_worker_start(&worker, "gpuprobe-nvml", run);
    }
    while (worker.started && !has_started && gp_now() < deadline)
        usleep(500);
}

unsigned gp_telemetry_processes(uint32_t device)
{
    nvmlDevice_t instance = devices[device].published;
    nvmlProcessInfo_t list[MAX_PROCESSES];
    unsigned count = MAX_PROCESSES;
    if (!instance)
        return 0;
    nvmlReturn_t result = nvml.nvmlDeviceGetComputeRunningProcesses(instance, &count, list);
    return !result || result == NVML_ERROR_INSUFFICIENT_SIZE ? count : 0;
}

void gp_telemetry_stop(uint64_t deadline)
{
    gp_worker_stop(&worker, deadline);
}

void gp_telemetry_forget(void)
{
    worker.started = false;
}
