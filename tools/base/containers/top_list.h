/* A short list of the largest things seen so far. */
#ifndef GP_TOP_LIST_H
#define GP_TOP_LIST_H

#include "base/memory.h"

/* Whether something of this size would be kept in a GP_LIST of at most `most`. Nothing of size 0
 * is.
 */
#define GP_IS_AMONG_LARGEST(list, most, size, member) \
    ((size) > ((list).count < (most) ? 0 : (list).items[(list).count - 1].member))

/* Keeps the list in order, the largest `member` first. Among equals, the earlier stays ahead. */
#define GP_KEEP_LARGEST(list, most, item, member)                              \
    do {                                                                       \
        if (!GP_IS_AMONG_LARGEST(list, most, (item).member, member))           \
            break;                                                             \
        if ((list).count < (most))                                             \
            (void)GP_ADD(list);                                                \
        size_t at_ = (list).count - 1;                                         \
        for (; at_ > 0 && (list).items[at_ - 1].member < (item).member; at_--) \
            (list).items[at_] = (list).items[at_ - 1];                         \
        (list).items[at_] = (item);                                            \
    } while (0)

#endif
