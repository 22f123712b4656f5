/* The few figures of one process that are watched while it runs. They own their texts, and so
 * outlast the analysis that they were taken from. NaN is unknown. */
#ifndef GP_VITALS_H
#define GP_VITALS_H

#include "analysis/results.h"

enum gp_life {
    GP_RUNNING,
    GP_SILENT, /* nothing new has come, and it is not known to have died */
    GP_ENDED,
    GP_DIED,
    GP_LIVES
};
extern const char *const gp_life_names[GP_LIVES];

struct gp_gpu_vitals {
    uint64_t id;
    char *name, *uuid;
    struct gp_split split;
    double sm_active, occupancy, tensor, dram, power_w, limit_w; /* NVML's, of the whole GPU */
    double memory_used, memory_total, allocated;                 /* bytes, at their highest */
};

enum { GP_VITAL_KERNELS = 10 };

struct gp_vitals {
    long rank;
    uint32_t pid;
    char *host;
    enum gp_life life;
    uint64_t heard; /* when something new last came of it */
    uint64_t span_ns;
    struct gp_status status;
    struct gp_verdict verdict;
    double step_ns;
    GP_LIST(struct gp_gpu_vitals) gpus;
    struct gp_vital_kernel {
        char *name; /* NULL where there are fewer */
        double share, mean_ns;
        enum gp_bound bound;
        enum gp_basis basis;
    } kernels[GP_VITAL_KERNELS];
};

typedef GP_LIST(struct gp_vitals) gp_vitals_list;

/* Over the steady state, as the report has them. The verdict and the kernels are the whole job's.
 */
struct gp_vitals gp_vitals_of(const struct gp_analysis *analysis, const struct gp_process *process);

/* Over the last `window` of one input, and reading little more than that. A `window` of 0 is the
 * default, and a `device` of -1 is all.
 * Says why if it returns false. */
bool gp_vitals_lately(struct gp_vitals *vitals, struct gp_input *input, uint64_t window,
                      long device);

void gp_vitals_free(struct gp_vitals *vitals);

#endif
