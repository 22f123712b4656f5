/* What the stand-in's NVML lacks: GPM's shares, and a GPU-Util that is STANDIN_UTILISATION. Linked
 * against the stand-in, which answers the rest. */
#include <nvml.h>
#include <stdlib.h>

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample)
{
    *sample = (nvmlGpmSample_t)1;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample)
{
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *get)
{
    for (unsigned i = 0; i < get->numMetrics; i++) {
        unsigned id = get->metrics[i].metricId;
        get->metrics[i].nvmlReturn = NVML_SUCCESS;
        get->metrics[i].value = id == NVML_GPM_METRIC_SM_UTIL           ? 55
                                : id == NVML_GPM_METRIC_SM_OCCUPANCY    ? 30
                                : id == NVML_GPM_METRIC_ANY_TENSOR_UTIL ? 20
                                                                        : 45;
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *use)
{
    const char *percent = getenv("STANDIN_UTILISATION");
    use->gpu = percent ? (unsigned)strtoul(percent, NULL, 10) : 100;
    return NVML_SUCCESS;
}
