#include "sources/stalls/pc_sampling.h"

#include "sources/budget.h"
#include "sources/driver_lock.h"
#include "sources/stalls/gate.h"
#include "sources/stalls/pc_records.h"

#include <stdlib.h>
#include <string.h>

#define PARAMS(type, name, ...) type name = {.size = type##Size, .ctx = pc->context, __VA_ARGS__}
#define CALL(function, params) (begin_step(pc, #function), end_step(gp_cupti.function(params)))
#define TRY(function, params)                        \
    do {                                             \
        CUptiResult result = CALL(function, params); \
        if (result)                                  \
            return result;                           \
    } while (0)
#define ATTRIBUTE(name, ...)                                                               \
    {                                                                                      \
        CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name, .attributeData = { __VA_ARGS__ } \
    }

/* Each SM samples one warp every 2 to the power of this many cycles. */
enum { PERIOD = 14 };

/* The default takes 512 MiB. On an H100, a burst at twice this rate overflowed 16 MiB. */
enum { HARDWARE_BUFFER = 64 << 20 };

enum { DECODER_SLEEP_MS = 10, MAX_REASONS = 128, PCS = 1024, MOST_READS = 512 };

/* CUPTI keeps a pointer to `spill` while it samples, and fills `read` on request. */
struct buffers {
    struct buffer {
        CUpti_PCSamplingData data;
        CUpti_PCSamplingPCData pcs[PCS];
        CUpti_PCSamplingStallReason reasons[PCS][MAX_REASONS / 2];
    } spill, read;
};

static char names[MAX_REASONS][CUPTI_STALL_REASON_STRING_SIZE];
static uint32_t wanted[MAX_REASONS / 2];
static const char *wanted_names[MAX_REASONS / 2];
static size_t wanted_count;

static void begin_step(struct gp_pc *pc, const char *step)
{
    pc->step = step;
    gp_budget_begin_step();
    gp_driver_lock_want();
}

static CUptiResult end_step(CUptiResult result)
{
    gp_driver_lock_done();
    gp_budget_end_step();
    return result;
}

/* Each reason comes a second time, for the cycles in which no warp issued. */
static CUptiResult choose_reasons(struct gp_pc *pc)
{
    static const char prefix[] = "smsp__pcsamp_warps_issue_stalled_";
    size_t count = 0;
    PARAMS(CUpti_PCSamplingGetNumStallReasonsParams, how_many, .numStallReasons = &count);
    TRY(cuptiPCSamplingGetNumStallReasons, &how_many);
    if (count > MAX_REASONS)
        return CUPTI_ERROR_NOT_SUPPORTED;
    uint32_t indices[MAX_REASONS];
    char *texts[MAX_REASONS];
    for (size_t i = 0; i < count; i++)
        texts[i] = names[i];
    PARAMS(CUpti_PCSamplingGetStallReasonsParams, list, .numStallReasons = count,
           .stallReasonIndex = indices, .stallReasons = texts);
    TRY(cuptiPCSamplingGetStallReasons, &list);
    wanted_count = 0;
    for (size_t i = 0; i < count && wanted_count < MAX_REASONS / 2; i++) {
        if (strncmp(names[i], prefix, strlen(prefix)) != 0 || strstr(names[i], "_not_issued"))
            continue;
        wanted[wanted_count] = indices[i];
        wanted_names[wanted_count++] = names[i] + strlen(prefix);
    }
    return CUPTI_SUCCESS;
}

static void set_up(struct buffer *buffer)
{
    buffer->data = (CUpti_PCSamplingData){sizeof buffer->data, PCS, .pPcData = buffer->pcs};
    for (size_t i = 0; i < PCS; i++)
        buffer->pcs[i].stallReason = buffer->reasons[i];
}

static CUptiResult configure(struct gp_pc *pc, struct buffers *buffers)
{
    CUpti_PCSamplingConfigurationInfo attributes[] = {
        ATTRIBUTE(SAMPLING_PERIOD, .samplingPeriodData = {PERIOD}),
        ATTRIBUTE(STALL_REASON, .stallReasonData = {wanted_count, wanted}),
        ATTRIBUTE(HARDWARE_BUFFER_SIZE, .hardwareBufferSizeData = {HARDWARE_BUFFER}),
        ATTRIBUTE(COLLECTION_MODE,
                  .collectionModeData = {CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS}),
        ATTRIBUTE(ENABLE_START_STOP_CONTROL, .enableStartStopControlData = {1}),
        ATTRIBUTE(SAMPLING_DATA_BUFFER, .samplingDataBufferData = {&buffers->spill.data}),
        ATTRIBUTE(WORKER_THREAD_PERIODIC_SLEEP_SPAN,
                  .workerThreadPeriodicSleepSpanData = {DECODER_SLEEP_MS}),
    };
    PARAMS(CUpti_PCSamplingConfigurationInfoParams, configuration,
           .numAttributes = sizeof attributes / sizeof *attributes,
           .pPCSamplingConfigurationInfo = attributes);
    TRY(cuptiPCSamplingSetConfigurationAttribute, &configuration);
    return CUPTI_SUCCESS;
}

/* The names of functions are shared with the activity records, so they are not freed. */
static void keep(const CUpti_PCSamplingData *data)
{
    for (const CUpti_PCSamplingPCData *at = data->pPcData; at < data->pPcData + data->totalNumPcs;
         at++)
        for (size_t i = 0; at->functionName && i < at->stallReasonCount; i++)
            for (size_t k = 0; k < wanted_count; k++)
                if (wanted[k] == at->stallReason[i].pcSamplingStallReasonIndex)
                    gp_pc_records_add(&(struct gp_pc_count){at->cubinCrc, at->functionName,
                                                            at->pcOffset, wanted_names[k],
                                                            at->stallReason[i].samples});
}

static CUptiResult sample(struct gp_pc *pc, struct buffers *buffers, void (*wait)(void *),
                          void *context)
{
    PARAMS(CUpti_PCSamplingStartParams, start);
    TRY(cuptiPCSamplingStart, &start);
    gp_gate_open_partly();
    wait(context);
    gp_gate_shut(true);
    PARAMS(CUpti_PCSamplingStopParams, stop);
    TRY(cuptiPCSamplingStop, &stop);
    CUpti_PCSamplingData *data = &buffers->read.data;
    for (int i = 0; i < MOST_READS && (!i || data->totalNumPcs || data->remainingNumPcs); i++) {
        PARAMS(CUpti_PCSamplingGetDataParams, read, .pcSamplingData = data);
        data->totalNumPcs = data->remainingNumPcs = 0;
        TRY(cuptiPCSamplingGetData, &read);
        keep(data);
    }
    return CUPTI_SUCCESS;
}

CUptiResult gp_pc_burst(struct gp_pc *pc, void (*wait)(void *), void *context)
{
    static struct buffers buffers;
    set_up(&buffers.spill);
    set_up(&buffers.read);
    PARAMS(CUpti_PCSamplingEnableParams, enable);
    TRY(cuptiPCSamplingEnable, &enable);
    CUptiResult result = choose_reasons(pc);
    result = result ? result : configure(pc, &buffers);
    result = result ? result : sample(pc, &buffers, wait, context);
    const char *step = pc->step;
    PARAMS(CUpti_PCSamplingDisableParams, disable);
    CUptiResult disabled = CALL(cuptiPCSamplingDisable, &disable);
    keep(&buffers.spill.data);
    pc->step = result ? step : pc->step;
    return result ? result : disabled;
}
