/* Tells kernels apart by name, launch shape and model of GPU. All of a job's processes share the
 * types. Any thread. */
#ifndef GP_KERNEL_TYPES_H
#define GP_KERNEL_TYPES_H

#include "base/names/kernel_families.h"
#include "model/ids.h"
#include "prescan/job.h"

struct gp_kernel_type {
    struct gp_kernel_key {
        struct gp_shape shape; /* as the program launched it, without the driver's answers */
        uint64_t gpu_name;
    } key;
    gp_kernel_id id;
    bool communicates;
    bool stands_for_many; /* launch shapes that were new once there were too many */
    enum gp_family family;
    unsigned traits;        /* of base/names/kernel_traits.h */
    uint64_t widest_access; /* over its launches; to be read only once all have been seen */
    UT_hash_handle hh;
};

struct gp_kernel_types;

struct gp_kernel_types *gp_kernel_types_new(const struct gp_job *job);
void gp_kernel_types_free(struct gp_kernel_types *types);

const struct gp_kernel_type *gp_kernel_type_of(struct gp_kernel_types *types,
                                               const struct gp_gpu *gpu,
                                               const struct gp_shape *shape);

#endif
