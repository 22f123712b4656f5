/* CUPTI, behind one table of functions. Filled once inside cuInit; any thread may then call it. */
#ifndef GP_CUPTI_H
#define GP_CUPTI_H

#include "sources/library.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <cupti_version.h>
#include <stdbool.h>

/* What cuptiGetVersion() returns from these releases on. */
enum {
    GP_CUPTI_12_1 = 18,
    GP_CUPTI_12_4 = 22,
    GP_CUPTI_12_6 = 24,
    GP_CUPTI_12_8 = 26,
    GP_CUPTI_12_9 = 27,
    GP_CUPTI_13_0 = 130000,
    GP_CUPTI_13_4 = 130400,
    GP_CUPTI_14_0 = 140000,
};

/* clang-format off */
#define GP_CUPTI_TRACING(X)                                                                    \
    X(cuptiGetVersion) X(cuptiGetResultString) X(cuptiSubscribe) X(cuptiEnableCallback)        \
    X(cuptiGetCallbackName) X(cuptiSetThreadIdType) X(cuptiActivityRegisterCallbacks)          \
    X(cuptiActivityEnable) X(cuptiActivityDisable) X(cuptiActivityFlushAll)                    \
    X(cuptiActivityGetNextRecord) X(cuptiActivityGetNumDroppedRecords) X(cuptiGetDeviceId)     \
    X(cuptiGetContextId) X(cuptiGetStreamIdEx) X(cuptiGetCallbackState)                        \
    X(cuptiActivityEnableAndDump) X(cuptiUnsubscribe) X(cuptiEnableDomain)

#define GP_CUPTI_OPTIONAL(X)                                                                   \
    X(cuptiActivityEnableRuntimeApi) X(cuptiActivityEnableDriverApi)                           \
    X(cuptiActivityConfigureUnifiedMemoryCounter) X(cuptiGetGraphNodeId)

#define GP_CUPTI_COUNTERS(X)                                                                   \
    X(cuptiProfilerInitialize) X(cuptiDeviceGetChipName) X(cuptiProfilerHostInitialize)        \
    X(cuptiProfilerDeInitialize) X(cuptiProfilerDeviceSupported)                               \
    X(cuptiPmSamplingGetCounterAvailability) X(cuptiProfilerHostConfigAddMetrics)              \
    X(cuptiProfilerHostGetConfigImageSize) X(cuptiProfilerHostGetConfigImage)                  \
    X(cuptiProfilerHostGetNumOfPasses) X(cuptiProfilerHostEvaluateToGpuValues)                 \
    X(cuptiPmSamplingEnable) X(cuptiPmSamplingDisable) X(cuptiPmSamplingSetConfig)             \
    X(cuptiPmSamplingGetCounterDataSize) X(cuptiPmSamplingCounterDataImageInitialize)          \
    X(cuptiPmSamplingStart) X(cuptiPmSamplingStop) X(cuptiPmSamplingDecodeData)                \
    X(cuptiPmSamplingGetCounterDataInfo) X(cuptiPmSamplingCounterDataGetSampleInfo)

#define GP_CUPTI_PC_SAMPLING(X)                                                                \
    X(cuptiPCSamplingEnable) X(cuptiPCSamplingDisable) X(cuptiPCSamplingGetNumStallReasons)    \
    X(cuptiPCSamplingGetStallReasons) X(cuptiPCSamplingSetConfigurationAttribute)              \
    X(cuptiPCSamplingStart) X(cuptiPCSamplingStop) X(cuptiPCSamplingGetData) X(cuptiGetCubinCrc)

extern struct gp_cupti {
    GP_CUPTI_TRACING(GP_FUNCTION_MEMBER)
    GP_CUPTI_OPTIONAL(GP_FUNCTION_MEMBER)
    GP_CUPTI_COUNTERS(GP_FUNCTION_MEMBER)
    GP_CUPTI_PC_SAMPLING(GP_FUNCTION_MEMBER)
    void *library;
    uint32_t version;
    bool has_counters, has_pc_sampling;
    _Atomic bool has_traced; /* an attachment has succeeded in full */
} gp_cupti;
/* clang-format on */

/* Finds CUPTI and fills the table. On failure it tells the user why, and records that. */
bool gp_cupti_load(void);

/* Before the counters start. CUPTI opens their libraries by name alone, and would take those of
 * another release if they came first on the library path. So this loads the ones beside it. */
void gp_cupti_load_counter_libraries(void);

/* The name of a result, such as "CUPTI_ERROR_HARDWARE_BUSY". */
const char *gp_cupti_error(CUptiResult result);

/* Tells the user of a step that failed, without which nothing is traced. True if it succeeded. */
bool gp_cupti_vital(CUptiResult result, const char *step);

/* Tells the user, of the first failure only, that `what` will be missing. */
void gp_cupti_partial(CUptiResult result, const char *what);

#endif
