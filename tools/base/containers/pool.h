/* Owns memory that is all freed at once. Zeroed is empty. One thread. */
#ifndef GP_POOL_H
#define GP_POOL_H

#include "base/memory.h"

typedef GP_LIST(void *) gp_pool;

/* Takes memory from malloc(), or NULL, and returns it. */
static inline void *gp_pool_keep(gp_pool *pool, void *memory)
{
    return memory ? *GP_ADD(*pool) = memory : NULL;
}

#define GP_POOL_NEW(pool, type) ((type *)gp_pool_keep(pool, GP_NEW(type)))

static inline void gp_pool_free(gp_pool *pool)
{
    GP_FREE_ALL(*pool);
    *pool = (gp_pool){0};
}

#endif
