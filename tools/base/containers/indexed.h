/* Rows that are found by a small number, and listed in the order in which they were made. */
#ifndef GP_INDEXED_H
#define GP_INDEXED_H

#include "base/memory.h"

/* Zeroed is empty. Rows never move. */
#define GP_INDEXED(type)             \
    struct {                         \
        GP_LIST(type *) rows, by_id; \
    }

/* NULL if there is none. */
#define GP_ROW_OR_NULL(set, id) ((id) < (set).by_id.count ? (set).by_id.items[id] : NULL)

/* A new one is zeroed. */
#define GP_ROW_AT(set, id)                                                              \
    ((id) < (set).by_id.count && (set).by_id.items[id]                                  \
         ? (set).by_id.items[id]                                                        \
         : (__typeof__(*(set).rows.items))gp_indexed_add(&(set).rows, &(set).by_id, id, \
                                                         sizeof **(set).rows.items))

/* Takes over the row at `*slot` in another set's list, and leaves NULL there. */
#define GP_ROW_MOVE(set, id, slot) \
    (*GP_AT((set).by_id, id) = *(slot), *GP_ADD((set).rows) = *(slot), *(slot) = NULL)

void *gp_indexed_add(void *rows, void *by_id, size_t id, size_t row_size)
    __attribute__((returns_nonnull, cold));

#define GP_INDEXED_FREE(set)     \
    do {                         \
        GP_FREE_ALL((set).rows); \
        free((set).by_id.items); \
    } while (0)

#endif
