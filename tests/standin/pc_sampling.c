/* The stand-in's PC sampler. Each burst finds the kernel that STANDIN_PC_KERNEL names ("kernel"
 * unless set) waiting for global memory in 900 samples and issuing in 100. They are at the offset
 * STANDIN_PC_OFFSET of the module that was loaded last. */
#include "inside.h"

#include <cupti_pcsampling.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STALLED "smsp__pcsamp_warps_issue_stalled_"

static const char *const reasons[] = {"smsp__pcsamp_sample_count", STALLED "long_scoreboard",
                                      STALLED "long_scoreboard_not_issued", STALLED "selected"};
enum { REASONS = sizeof reasons / sizeof *reasons, FIRST_INDEX = 10 };

static atomic_bool enabled, has_data;
static _Atomic uint64_t latest_crc;

bool standin_samples_pcs(void)
{
    return enabled;
}

void standin_load_module(uint32_t id, const char *cubin, uint64_t size)
{
    latest_crc = size;
    standin_module_event(CUPTI_CBID_RESOURCE_MODULE_LOADED,
                         &(CUpti_ModuleResourceData){id, size, cubin});
}

static CUptiResult enable(void)
{
    if (standin_samples_counters()) {
        standin_shut_down(true);
        return CUPTI_ERROR_HARDWARE_BUSY;
    }
    enabled = true;
    standin_note("take-pcs", 0);
    return CUPTI_SUCCESS;
}

static void list_reasons(CUpti_PCSamplingGetStallReasonsParams *p)
{
    for (uint32_t i = 0; i < REASONS; i++) {
        p->stallReasonIndex[i] = FIRST_INDEX + i;
        snprintf(p->stallReasons[i], CUPTI_STALL_REASON_STRING_SIZE, "%s", reasons[i]);
    }
}

static void give(CUpti_PCSamplingData *data)
{
    char *kernel = getenv("STANDIN_PC_KERNEL"), *offset = getenv("STANDIN_PC_OFFSET");
    data->totalNumPcs = atomic_exchange(&has_data, false);
    data->remainingNumPcs = 0;
    CUpti_PCSamplingPCData *pc = data->pPcData;
    pc->cubinCrc = latest_crc;
    pc->pcOffset = offset ? strtoull(offset, NULL, 0) : 0;
    pc->functionName = kernel ? kernel : "kernel";
    pc->stallReasonCount = 3;
    pc->stallReason[0] = (CUpti_PCSamplingStallReason){FIRST_INDEX + 1, 900};
    pc->stallReason[1] = (CUpti_PCSamplingStallReason){FIRST_INDEX + 2, 500};
    pc->stallReason[2] = (CUpti_PCSamplingStallReason){FIRST_INDEX + 3, 100};
}

#define STEP(name, type, action)              \
    CUptiResult name(CUpti_##type##Params *p) \
    {                                         \
        MAY_FAIL();                           \
        if (strstr(#name, "PCSampling"))      \
            standin_require_no_launch();      \
        action;                               \
        return CUPTI_SUCCESS;                 \
    }

/* clang-format off */
STEP(cuptiPCSamplingEnable, PCSamplingEnable, return enable())
STEP(cuptiPCSamplingDisable, PCSamplingDisable, enabled = false; standin_note("give-pcs", 0))
STEP(cuptiPCSamplingGetNumStallReasons, PCSamplingGetNumStallReasons, *p->numStallReasons = REASONS)
STEP(cuptiPCSamplingGetStallReasons, PCSamplingGetStallReasons, list_reasons(p))
STEP(cuptiPCSamplingSetConfigurationAttribute, PCSamplingConfigurationInfo, )
STEP(cuptiPCSamplingStart, PCSamplingStart, )
STEP(cuptiPCSamplingStop, PCSamplingStop, has_data = true)
STEP(cuptiPCSamplingGetData, PCSamplingGetData, give(p->pcSamplingData))
STEP(cuptiGetCubinCrc, GetCubinCrc, p->cubinCrc = p->cubinSize)
/* clang-format on */
