/* The stand-in's driver, with two devices shaped like an H100, and its NVML. */
#include "standin.h"

#include <cuda.h>
#include <dlfcn.h>
#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The stand-in CUPTI is what sees the calls that make them. */
static void await_whole_contexts(void)
{
    void *cupti = dlopen("libcupti.so.13", RTLD_NOW | RTLD_NOLOAD);
    void (*await)(void) =
        cupti ? (void (*)(void))dlsym(cupti, "standin_await_whole_contexts") : NULL;
    if (await)
        await();
}

CUresult cuInit(unsigned flags)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
    if (library)
        ((int (*)(void))dlsym(library, "InitializeInjection"))();
    return CUDA_SUCCESS;
}

static _Atomic int active[2];

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    active[device] = 1;
    void *cupti = dlopen("libcupti.so.13", RTLD_LAZY | RTLD_NOLOAD);
    void *created = cupti ? dlsym(cupti, "standin_context_created") : NULL;
    if (created)
        ((void (*)(uint32_t))created)((uint32_t)device);
    return CUDA_SUCCESS;
}

void standin_start(void)
{
    cuInit(0);
    cuDevicePrimaryCtxRetain(NULL, 0);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 228 << 10,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 227 << 10,
        [CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = 1 << 10,
        [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 2500000,
        [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 4800,
    };
    *value = values[attribute];
    return CUDA_SUCCESS;
}

#define ANSWER(type, signature, action) \
    type signature                      \
    {                                   \
        action;                         \
        return 0;                       \
    }

/* STANDIN_HOT makes the GPU throttle for heat, to half of its clock. */
/* clang-format off */
ANSWER(CUresult, cuDriverGetVersion(int *version), *version = 13000)
ANSWER(CUresult, cuDeviceGet(CUdevice *device, int ordinal), *device = ordinal)
ANSWER(CUresult, cuDeviceGetCount(int *count), *count = 2)
ANSWER(CUresult, cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *on), await_whole_contexts(); *on = active[device])
ANSWER(CUresult, cuDeviceGetName(char *name, int size, CUdevice device), snprintf(name, (size_t)size, "Stand-in H100"))
ANSWER(CUresult, cuDeviceGetUuid(CUuuid *uuid, CUdevice device), memset(uuid, device + 1, sizeof *uuid))
ANSWER(CUresult, cuDeviceTotalMem(size_t *bytes, CUdevice device), *bytes = (size_t)80 << 30)
ANSWER(CUresult, cuStreamGetCtx(CUstream stream, CUcontext *context), *context = (CUcontext)1)
ANSWER(nvmlReturn_t, nvmlInit(void), )
ANSWER(nvmlReturn_t, nvmlSystemGetDriverVersion(char *version, unsigned size), snprintf(version, size, "580"))
ANSWER(nvmlReturn_t, nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device), if ((*uuid == 'M') != !!getenv("STANDIN_MIG")) return NVML_ERROR_NOT_FOUND; *device = (nvmlDevice_t)1)
ANSWER(nvmlReturn_t, nvmlDeviceGetDeviceHandleFromMigDeviceHandle(nvmlDevice_t instance, nvmlDevice_t *device), *device = instance)
ANSWER(nvmlReturn_t, nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *use), use->gpu = 100)
ANSWER(nvmlReturn_t, nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *power), *power = 140000)
ANSWER(nvmlReturn_t, nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *limit), *limit = 700000)
ANSWER(nvmlReturn_t, nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz), *mhz = getenv("STANDIN_HOT") ? 990 : 1980)
ANSWER(nvmlReturn_t, nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz), *mhz = 1980)
ANSWER(nvmlReturn_t, nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *reasons), *reasons = getenv("STANDIN_HOT") ? 0x20 : 0)
ANSWER(nvmlReturn_t, nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory), memory->used = 1 << 30; memory->free = 79ull << 30)
ANSWER(nvmlReturn_t, nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *list), *count = 1 + !!getenv("STANDIN_NEIGHBOUR"); list[0] = list[1] = (nvmlProcessInfo_t){0}; list->usedGpuMemory = 900 << 20)
/* clang-format on */
