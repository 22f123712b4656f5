/* The stand-in's PM sampler. Every sample has DRAM at 90% of its peak and all else at 20%, unless
 * STANDIN_METRICS gives other percentages by parts of the names: "l1tex=91 dram=15 else=5". */
#include "inside.h"

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <cupti_version.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static uint64_t started, stopped, interval;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static _Atomic uint64_t locked_until;

static void hold_driver(void)
{
    const char *ms = getenv("STANDIN_STALL");
    locked_until = now() + (ms ? strtoull(ms, NULL, 10) * 1000000 : 0);
    standin_wait_for_driver();
}

void standin_wait_for_driver(void)
{
    while (now() < locked_until)
        usleep(200);
}

/* CUPTI 13 slows the program while its profiler is initialised, and 12 cannot sample without it. */
static bool initialized;

static atomic_int owners;

bool standin_samples_counters(void)
{
    return owners;
}

static void take(size_t device)
{
    if (standin_samples_pcs())
        standin_shut_down(true);
    owners++;
    uint32_t version;
    if (!cuptiGetVersion(&version) && initialized == (version >= 130000))
        abort();
    hold_driver();
    standin_note("take", device);
}

static double value_of(const char *metric)
{
    char word[32];
    int used;
    const char *given = getenv("STANDIN_METRICS");
    for (char *end; given && sscanf(given, " %31[^=]=%n", word, &used) == 1; given = end) {
        double value = strtod(given + used, &end);
        if (strstr(metric, word) || !strcmp(word, "else"))
            return value;
    }
    return strstr(metric, "dram") ? 90 : 20;
}

static void evaluate(CUpti_Profiler_Host_EvaluateToGpuValues_Params *p)
{
    for (size_t i = 0; i < p->numMetrics; i++)
        p->pMetricValues[i] = value_of(p->ppMetricNames[i]);
}

#define STEP(function, type, action)               \
    CUptiResult function(CUpti_##type##_Params *p) \
    {                                              \
        MAY_FAIL();                                \
        action;                                    \
        return CUPTI_SUCCESS;                      \
    }

/* clang-format off */
STEP(cuptiProfilerInitialize, Profiler_Initialize, initialized = true; usleep(getenv("STANDIN_SLOW") ? 1500000 : 0))
STEP(cuptiProfilerDeInitialize, Profiler_DeInitialize, initialized = false)
STEP(cuptiProfilerDeviceSupported, Profiler_DeviceSupported, p->vGpu = getenv("STANDIN_VGPU") ? CUPTI_PROFILER_CONFIGURATION_DISABLED : 0)
STEP(cuptiPmSamplingGetCounterAvailability, PmSampling_GetCounterAvailability, p->counterAvailabilityImageSize = 1)
STEP(cuptiDeviceGetChipName, Device_GetChipName, p->pChipName = getenv("STANDIN_CHIP") ? getenv("STANDIN_CHIP") : "GH100")
STEP(cuptiProfilerHostInitialize, Profiler_Host_Initialize, if (!strcmp(p->pChipName, "GX999") && !p->pCounterAvailabilityImage) return CUPTI_ERROR_NOT_SUPPORTED)
STEP(cuptiProfilerHostConfigAddMetrics, Profiler_Host_ConfigAddMetrics, )
STEP(cuptiProfilerHostGetConfigImageSize, Profiler_Host_GetConfigImageSize, p->configImageSize = 1)
STEP(cuptiProfilerHostGetConfigImage, Profiler_Host_GetConfigImage, )
STEP(cuptiProfilerHostGetNumOfPasses, Profiler_Host_GetNumOfPasses, p->numOfPasses = 1)
STEP(cuptiProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues, evaluate(p))
STEP(cuptiPmSamplingEnable, PmSampling_Enable, take(p->deviceIndex); p->pPmSamplingObject = (void *)(p->deviceIndex + 1))
STEP(cuptiPmSamplingDisable, PmSampling_Disable, owners--; standin_note("give", (size_t)p->pPmSamplingObject - 1))
STEP(cuptiPmSamplingSetConfig, PmSampling_SetConfig, interval = p->samplingInterval)
STEP(cuptiPmSamplingGetCounterDataSize, PmSampling_GetCounterDataSize, p->counterDataSize = p->maxSamples)
STEP(cuptiPmSamplingCounterDataImageInitialize, PmSampling_CounterDataImage_Initialize, )
STEP(cuptiPmSamplingStart, PmSampling_Start, hold_driver(); started = now())
STEP(cuptiPmSamplingStop, PmSampling_Stop, stopped = now())
STEP(cuptiPmSamplingDecodeData, PmSampling_DecodeData, )
STEP(cuptiPmSamplingGetCounterDataInfo, PmSampling_GetCounterDataInfo,
     p->numCompletedSamples = getenv("STANDIN_NO_SAMPLES") ? 0 : (stopped - started) / interval < p->counterDataImageSize ? (stopped - started) / interval : p->counterDataImageSize)
STEP(cuptiPmSamplingCounterDataGetSampleInfo, PmSampling_CounterData_GetSampleInfo,
     p->startTimestamp = started + p->sampleIndex * interval; p->endTimestamp = p->startTimestamp + interval)
/* clang-format on */
