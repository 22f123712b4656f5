/* Binary search by any test. */
#ifndef GP_SEARCH_H
#define GP_SEARCH_H

#include <stddef.h>

/* How many of a list's first items pass `test`, an expression of the pointer `item`. All that pass
 * must come before all that fail. */
#define GP_COUNT_LEADING(item, list, test)                                  \
    __extension__({                                                         \
        size_t low_ = 0, high_ = (list).count;                              \
        while (low_ < high_) {                                              \
            size_t middle_ = (low_ + high_) / 2;                            \
            const __typeof__(*(list).items) *item = (list).items + middle_; \
            if (test)                                                       \
                low_ = middle_ + 1;                                         \
            else                                                            \
                high_ = middle_;                                            \
        }                                                                   \
        low_;                                                               \
    })

#endif
