/* For comparison functions that put a tree's rows in order, each before those under it. */
#ifndef GP_TREE_ORDER_H
#define GP_TREE_ORDER_H

#include "base/memory.h"

/* Moves two rows up by their member `up`, until they are siblings or the same row. If they are then
 * the same, this is their order. A row has a `depth`. */
#define GP_RISE_TO_SIBLINGS(x, y, up)                     \
    ({                                                    \
        int by_depth_ = GP_ORDER((x)->depth, (y)->depth); \
        while ((x)->depth > (y)->depth)                   \
            (x) = (x)->up;                                \
        while ((y)->depth > (x)->depth)                   \
            (y) = (y)->up;                                \
        while ((x)->up != (y)->up) {                      \
            (x) = (x)->up;                                \
            (y) = (y)->up;                                \
        }                                                 \
        by_depth_;                                        \
    })

#endif
