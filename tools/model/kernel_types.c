#include "model/kernel_types.h"

#include "base/names/kernel_traits.h"
#include "base/names/names.h"

#include <pthread.h>

struct gp_kernel_types {
    pthread_mutex_t lock;
    struct gp_catalog *catalog;
    struct gp_kernel_type *table;
    struct gp_kernel_key overflow;
    GP_LIST(const struct gp_kernel_type *) first_of_name;
};

struct gp_kernel_types *gp_kernel_types_new(const struct gp_job *job)
{
    struct gp_kernel_types *types = GP_NEW(struct gp_kernel_types);
    pthread_mutex_init(&types->lock, NULL);
    types->catalog = job->catalog;
    types->overflow.shape.name =
        gp_catalog_add_text(job->catalog, GP_OVERFLOW_TEXT, strlen(GP_OVERFLOW_TEXT));
    return types;
}

void gp_kernel_types_free(struct gp_kernel_types *types)
{
    GP_HASH_FREE(types->table);
    free(types->first_of_name.items);
    free(types);
}

static void read_name(struct gp_kernel_types *types, struct gp_kernel_type *type)
{
    const struct gp_kernel_type **first = GP_AT(types->first_of_name, type->key.shape.name);
    if (*first) {
        type->family = (*first)->family;
        type->traits = (*first)->traits;
        return;
    }
    char *name = gp_name_demangle(gp_catalog_text(types->catalog, type->key.shape.name), false);
    type->family = gp_kernel_family(name);
    type->traits = gp_kernel_traits(name, type->family);
    free(name);
    *first = type;
}

static struct gp_kernel_type *intern(struct gp_kernel_types *types, const struct gp_kernel_key *key,
                                     bool for_many)
{
    struct gp_kernel_type *type;
    HASH_FIND(hh, types->table, key, sizeof *key, type);
    if (type)
        return type;
    /* Past the limit a kernel has one row for all its shapes. Past twice that, all share one. */
    if (HASH_COUNT(types->table) >= GP_MAX_KERNEL_ROWS * (for_many ? 2u : 1u) &&
        key != &types->overflow) {
        gp_limit_met(types->catalog, GP_LIMIT_KERNEL_ROWS);
        const struct gp_kernel_key by_name = {{key->shape.name}, key->gpu_name};
        return intern(types, for_many ? &types->overflow : &by_name, true);
    }
    *(type = GP_NEW(struct gp_kernel_type)) =
        (struct gp_kernel_type){*key, {HASH_COUNT(types->table)}, .stands_for_many = for_many};
    read_name(types, type);
    type->communicates = type->family == GP_FAMILY_COMMUNICATION;
    HASH_ADD(hh, types->table, key, sizeof *key, type);
    return type;
}

const struct gp_kernel_type *gp_kernel_type_of(struct gp_kernel_types *types,
                                               const struct gp_gpu *gpu,
                                               const struct gp_shape *shape)
{
    struct gp_kernel_key key = {*shape, gpu->limits.name};
    key.shape.shared_executed = key.shape.max_clusters = key.shape.local_total = 0;
    key.shape.widest_access = 0;
    pthread_mutex_lock(&types->lock);
    struct gp_kernel_type *type = intern(types, &key, false);
    type->widest_access = GP_MAX(type->widest_access, shape->widest_access);
    pthread_mutex_unlock(&types->lock);
    return type;
}
