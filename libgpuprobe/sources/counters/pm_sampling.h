/* One device's PM sampler: the steps that CUPTI asks for, with no policy. Counter thread only. */
#ifndef GP_PM_H
#define GP_PM_H

#include "sources/counters/metric_sets.h"
#include "sources/cupti/api.h"

/* Zeroed, with `device` and `interval` set, it is ready for gp_pm_initialize(). */
struct gp_pm {
    uint32_t kept; /* of the latest burst's samples */
    uint32_t device;
    uint64_t interval; /* ns */
    char chip[32];
    const char *unsupported; /* what rules sampling out on this device, if CUPTI says */
    const struct gp_metric_set *set;
    const char *names[GP_SET_MAX_METRICS];
    unsigned fields[GP_SET_MAX_METRICS]; /* beside `names`: those of the set that CUPTI offers */
    size_t name_count;
    CUpti_Profiler_Host_Object *host;
    uint8_t *config, *availability;
    size_t config_size;
    CUpti_PmSampling_Object *sampler; /* set while we own the hardware */
    const char *step;                 /* the last call made, to name one that failed */
};

/* Shares are in thousandths. */
struct gp_pm_sample {
    uint64_t end, duration; /* on the wall clock */
    uint64_t fields[GP_SET_MAX_METRICS];
};

typedef void gp_pm_keeper(const struct gp_pm *pm, const struct gp_pm_sample *sample);

/* First: readies the device, and sets `chip`. */
CUptiResult gp_pm_initialize(struct gp_pm *pm);

/* The half that needs no GPU, given `chip`. It fails with CUPTI_ERROR_NOT_COMPATIBLE if the set
 * needs more than one pass. */
CUptiResult gp_pm_prepare(struct gp_pm *pm, bool generic);
CUptiResult gp_pm_prepare_set(struct gp_pm *pm, const struct gp_metric_set *set);

/* The fields that its set fills, a bit each. */
uint64_t gp_pm_fields(const struct gp_pm *pm);

/* The counters have one owner on the whole machine, so hold them no longer than needed. */
CUptiResult gp_pm_acquire(struct gp_pm *pm);
void gp_pm_release(struct gp_pm *pm);

/* Takes up to `count` samples. Sampling begins as soon as `ready` returns, unless it returns false.
 * `started` runs as sampling begins, and must return after it has slept for `ns`; `keep` gets each
 * sample. */
CUptiResult gp_pm_burst(struct gp_pm *pm, uint32_t count, bool (*ready)(uint32_t device),
                        void (*started)(uint32_t device, uint64_t ns), gp_pm_keeper *keep);

/* Gives back the memory that bursts are decoded into, which all devices share. */
void gp_pm_trim(void);

#endif
