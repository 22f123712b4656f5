#include "sources/counters/pm_sampling.h"

#include "sources/budget.h"
#include "sources/driver_lock.h"
#include "store/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PARAMS(type, name, ...) type name = {.structSize = type##_STRUCT_SIZE, __VA_ARGS__}
#define TRY_BETWEEN(before, function, params, after)    \
    do {                                                \
        pm->step = #function;                           \
        before;                                         \
        CUptiResult result = gp_cupti.function(params); \
        after;                                          \
        if (result)                                     \
            return result;                              \
    } while (0)
#define TRY(function, params) TRY_BETWEEN(, function, params, )
#define TRY_AS_STEP(function, params) \
    TRY_BETWEEN(gp_budget_begin_step(), function, params, gp_budget_end_step())

enum { HARDWARE_BUFFER = 24 << 20, MAX_IMAGE = 90 << 20 };

/* A burst's first sample covers all the time since the burst before. */
enum { FIRST_GOOD_SAMPLE = 1 };

/* Starting and stopping take about this much of the burst. */
#define SWITCHING (700 * GP_US)

static uint8_t *image;
static size_t image_capacity;

static const char *find_obstacle(uint32_t device)
{
    PARAMS(CUpti_Profiler_DeviceSupported_Params, support, .cuDevice = (CUdevice)device,
           .api = CUPTI_PROFILER_PM_SAMPLING);
    if (gp_cupti.cuptiProfilerDeviceSupported(&support))
        return NULL;
    const struct {
        CUpti_Profiler_Support_Level level;
        const char *what;
    } parts[] = {{support.architecture, "this GPU architecture"},
                 {support.sli, "GPUs in SLI"},
                 {support.vGpu, "this virtual GPU"},
                 {support.confidentialCompute, "a GPU in confidential computing mode"},
                 {support.cmp, "a mining GPU"},
                 {support.wsl, "this version of WSL"}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (parts[i].level == CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED ||
            parts[i].level == CUPTI_PROFILER_CONFIGURATION_DISABLED)
            return parts[i].what;
    return NULL;
}

static CUptiResult examine_device(struct gp_pm *pm)
{
    if ((pm->unsupported = find_obstacle(pm->device)))
        return CUPTI_ERROR_NOT_SUPPORTED;
    PARAMS(CUpti_Device_GetChipName_Params, chip, .deviceIndex = pm->device);
    TRY(cuptiDeviceGetChipName, &chip);
    snprintf(pm->chip, sizeof pm->chip, "%s", chip.pChipName);
    return CUPTI_SUCCESS;
}

/* An initialised profiler slows the program (contention.h). From CUPTI 13, PM sampling needs only
 * to have had it initialised once. It must be undone before sampling is enabled, or disabling that
 * crashes. */
CUptiResult gp_pm_initialize(struct gp_pm *pm)
{
    gp_cupti_load_counter_libraries();
    PARAMS(CUpti_Profiler_Initialize_Params, initialize, 0);
    TRY(cuptiProfilerInitialize, &initialize);
    CUptiResult failure = examine_device(pm);
    PARAMS(CUpti_Profiler_DeInitialize_Params, deinitialize, 0);
    if (gp_cupti.version >= GP_CUPTI_13_0)
        gp_cupti.cuptiProfilerDeInitialize(&deinitialize);
    return failure;
}

static CUptiResult open_host(struct gp_pm *pm, const uint8_t *availability)
{
    PARAMS(CUpti_Profiler_Host_Initialize_Params, host,
           .profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING, .pChipName = pm->chip,
           .pCounterAvailabilityImage = availability);
    host.structSize =
        CUPTI_PROFILER_STRUCT_SIZE(CUpti_Profiler_Host_Initialize_Params, pHostObject);
    TRY(cuptiProfilerHostInitialize, &host);
    pm->host = host.pHostObject;
    return CUPTI_SUCCESS;
}

/* A chip that is newer than CUPTI is known only by what the device says of its counters. */
static bool open_host_of_new_chip(struct gp_pm *pm)
{
    PARAMS(CUpti_PmSampling_GetCounterAvailability_Params, query, .deviceIndex = pm->device);
    return !gp_cupti.cuptiPmSamplingGetCounterAvailability(&query) &&
           (query.pCounterAvailabilityImage = pm->availability =
                malloc(query.counterAvailabilityImageSize)) &&
           !gp_cupti.cuptiPmSamplingGetCounterAvailability(&query) &&
           !open_host(pm, pm->availability);
}

CUptiResult gp_pm_prepare(struct gp_pm *pm, bool generic)
{
    return gp_pm_prepare_set(pm, gp_metric_set_for(pm->chip, generic));
}

CUptiResult gp_pm_prepare_set(struct gp_pm *pm, const struct gp_metric_set *set)
{
    pm->set = set;
    pm->name_count = 0;
    for (size_t i = 0; set->metrics[i].name; i++) {
        const char *name = set->metrics[i].name;
        name = gp_cupti.version < GP_CUPTI_12_9 ? gp_metric_in_old_cupti(pm->chip, name) : name;
        pm->names[pm->name_count] = name;
        pm->fields[pm->name_count] = set->metrics[i].field;
        pm->name_count += name != NULL;
    }
    CUptiResult failure = open_host(pm, NULL);
    if (failure && !open_host_of_new_chip(pm))
        return failure;

    /* All in one call: each further call would begin a new pass. */
    PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params, add, .pHostObject = pm->host,
           .ppMetricNames = pm->names, .numMetrics = pm->name_count);
    TRY(cuptiProfilerHostConfigAddMetrics, &add);
    PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, size, .pHostObject = pm->host);
    TRY(cuptiProfilerHostGetConfigImageSize, &size);
    pm->config_size = size.configImageSize;
    if (!(pm->config = malloc(pm->config_size)))
        return CUPTI_ERROR_OUT_OF_MEMORY;
    PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, config, .pHostObject = pm->host,
           .configImageSize = pm->config_size, .pConfigImage = pm->config);
    TRY(cuptiProfilerHostGetConfigImage, &config);
    PARAMS(CUpti_Profiler_Host_GetNumOfPasses_Params, passes, .configImageSize = pm->config_size,
           .pConfigImage = pm->config);
    TRY(cuptiProfilerHostGetNumOfPasses, &passes);
    return passes.numOfPasses == 1 ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_COMPATIBLE;
}

uint64_t gp_pm_fields(const struct gp_pm *pm)
{
    uint64_t fields = 0;
    for (size_t i = 0; i < pm->name_count; i++)
        fields |= 1u << pm->fields[i];
    return fields;
}

static CUptiResult configure(struct gp_pm *pm)
{
    PARAMS(CUpti_PmSampling_SetConfig_Params, config, .pPmSamplingObject = pm->sampler,
           .configSize = pm->config_size, .pConfig = pm->config,
           .hardwareBufferSize = HARDWARE_BUFFER, .samplingInterval = pm->interval,
           .triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
    if (gp_cupti.version < GP_CUPTI_12_8)
        config.structSize =
            CUPTI_PROFILER_STRUCT_SIZE(CUpti_PmSampling_SetConfig_Params, triggerMode);
    /* These chips count the interval in clocks of about 1.3 GHz. Samples carry their real times. */
    if (!strncmp(pm->chip, "TU", 2) || !strcmp(pm->chip, "GA100")) {
        config.triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL;
        config.samplingInterval = pm->interval * 13 / 10;
    }
    TRY(cuptiPmSamplingSetConfig, &config);
    return CUPTI_SUCCESS;
}

static void disable(struct gp_pm *pm)
{
    PARAMS(CUpti_PmSampling_Disable_Params, params, .pPmSamplingObject = pm->sampler);
    gp_cupti.cuptiPmSamplingDisable(&params);
    pm->sampler = NULL;
}

static CUptiResult enable_and_configure(struct gp_pm *pm)
{
    PARAMS(CUpti_PmSampling_Enable_Params, enable, .deviceIndex = pm->device);
    TRY(cuptiPmSamplingEnable, &enable);
    pm->sampler = enable.pPmSamplingObject;
    CUptiResult result = configure(pm);
    if (result)
        disable(pm);
    return result;
}

CUptiResult gp_pm_acquire(struct gp_pm *pm)
{
    gp_budget_begin_step();
    CUptiResult result = enable_and_configure(pm);
    gp_budget_end_step();
    return result;
}

void gp_pm_release(struct gp_pm *pm)
{
    if (!pm->sampler)
        return;
    gp_budget_begin_step();
    gp_driver_lock_want();
    disable(pm);
    gp_driver_lock_done();
    gp_budget_end_step();
}

void gp_pm_trim(void)
{
    if (image)
        munmap(image, image_capacity);
    image = NULL;
    image_capacity = 0;
}

/* A sample takes about 100 KB of image on an H100, so `count` is lowered until the image fits. */
static CUptiResult make_image(struct gp_pm *pm, uint32_t *count, size_t *size)
{
    PARAMS(CUpti_PmSampling_GetCounterDataSize_Params, query, .pPmSamplingObject = pm->sampler,
           .pMetricNames = pm->names, .numMetrics = pm->name_count, .maxSamples = *count);
    TRY(cuptiPmSamplingGetCounterDataSize, &query);
    if (query.counterDataSize > MAX_IMAGE) {
        query.maxSamples = *count =
            (uint32_t)((uint64_t)*count * MAX_IMAGE / query.counterDataSize);
        TRY(cuptiPmSamplingGetCounterDataSize, &query);
    }
    *size = query.counterDataSize;
    if (*size > image_capacity) {
        gp_pm_trim();
        void *memory =
            mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            return CUPTI_ERROR_OUT_OF_MEMORY;
        madvise(memory, *size, MADV_DONTFORK); /* or it would slow down every fork of the host */
        madvise(memory, *size, MADV_HUGEPAGE);
        image = memory;
        image_capacity = *size;
    }
    PARAMS(CUpti_PmSampling_CounterDataImage_Initialize_Params, initialize,
           .pPmSamplingObject = pm->sampler, .counterDataSize = *size, .pCounterData = image);
    TRY(cuptiPmSamplingCounterDataImageInitialize, &initialize);
    return CUPTI_SUCCESS;
}

/* Returns false if a value is impossible. A ratio of nothing counts as 0. */
static bool add_value(struct gp_pm_sample *sample, unsigned field, const char *name, double value)
{
    const char *suffix = strrchr(name, '.');
    bool is_count = !strcmp(suffix, ".sum");
    if (!(value >= 0 && value < (is_count ? 1e15 : 1000)))
        return !strcmp(suffix, ".pct");
    sample->fields[field] += (uint64_t)((is_count ? value : value * 10) + 0.5);
    return true;
}

static CUptiResult evaluate(struct gp_pm *pm, size_t size, gp_pm_keeper *keep)
{
    PARAMS(CUpti_PmSampling_GetCounterDataInfo_Params, info, .pCounterDataImage = image,
           .counterDataImageSize = size);
    TRY(cuptiPmSamplingGetCounterDataInfo, &info);
    for (size_t index = FIRST_GOOD_SAMPLE; index < info.numCompletedSamples; index++) {
        PARAMS(CUpti_PmSampling_CounterData_GetSampleInfo_Params, times,
               .pPmSamplingObject = pm->sampler, .pCounterDataImage = image,
               .counterDataImageSize = size, .sampleIndex = index);
        TRY(cuptiPmSamplingCounterDataGetSampleInfo, &times);
        struct gp_pm_sample sample = {times.endTimestamp,
                                      times.endTimestamp - times.startTimestamp};
        if (!sample.duration || sample.duration > 8 * pm->interval)
            continue;

        double numbers[GP_SET_MAX_METRICS];
        PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, values, .pHostObject = pm->host,
               .pCounterDataImage = image, .counterDataImageSize = size, .rangeIndex = index,
               .ppMetricNames = pm->names, .numMetrics = pm->name_count, .pMetricValues = numbers);
        TRY(cuptiProfilerHostEvaluateToGpuValues, &values);
        bool sound = true;
        for (size_t i = 0; i < pm->name_count; i++)
            sound &= add_value(&sample, pm->fields[i], pm->names[i], numbers[i]);
        pm->kept += sound;
        if (sound)
            keep(pm, &sample);
    }
    return CUPTI_SUCCESS;
}

CUptiResult gp_pm_burst(struct gp_pm *pm, uint32_t count, bool (*ready)(uint32_t),
                        void (*started)(uint32_t, uint64_t), gp_pm_keeper *keep)
{
    size_t size;
    pm->kept = 0;
    CUptiResult failure = make_image(pm, &count, &size);
    if (failure)
        return failure;

    if (!ready(pm->device))
        return CUPTI_SUCCESS;
    uint64_t length = count * pm->interval;
    PARAMS(CUpti_PmSampling_Start_Params, start, .pPmSamplingObject = pm->sampler);
    TRY_AS_STEP(cuptiPmSamplingStart, &start);
    started(pm->device, length > SWITCHING ? length - SWITCHING : 0);
    PARAMS(CUpti_PmSampling_Stop_Params, stop, .pPmSamplingObject = pm->sampler);
    TRY_AS_STEP(cuptiPmSamplingStop, &stop);

    PARAMS(CUpti_PmSampling_DecodeData_Params, decode, .pPmSamplingObject = pm->sampler,
           .pCounterDataImage = image, .counterDataImageSize = size);
    TRY(cuptiPmSamplingDecodeData, &decode);
    return evaluate(pm, size, keep);
}
