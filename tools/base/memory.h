/* Allocation that ends the program when it fails, growing lists, and uthash set up likewise. */
#ifndef GP_MEMORY_H
#define GP_MEMORY_H

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

_Noreturn void gp_out_of_memory(void);

/* uthash's own takes a byte at a time, and most of our keys are words. */
unsigned gp_hash_key(const void *key, size_t size);

#define HASH_FUNCTION(key, size, hash) ((hash) = gp_hash_key(key, size))
#define uthash_fatal(message) gp_out_of_memory()
#include <uthash.h>

/* Zeroed. */
void *gp_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
#define GP_NEW(type) ((type *)gp_allocate(1, sizeof(type)))

/* Not zeroed, for a large array that is about to be filled. */
void *gp_allocate_unset(size_t size) __attribute__((returns_nonnull));

/* Zeroed, for a large table of which little may be used: only the pages that are touched cost.
 */
void *gp_reserve(size_t size) __attribute__((returns_nonnull));

/* The same, for one that is used in order. It asks for huge pages, which take fewer faults. */
void *gp_reserve_dense(size_t size) __attribute__((returns_nonnull));
void gp_unreserve(void *memory, size_t size);

/* For the caller to free. */
char *gp_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *gp_vformat(const char *format, va_list arguments) __attribute__((returns_nonnull));

/* Adds to `*text`, which may be NULL. */
void gp_append(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Zeroed is empty; free(list.items) releases it. Growing may move the items. */
#define GP_LIST(type)           \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Makes `index` valid, zeroing new items, and returns that item. */
void *gp_list_reach(void *list, size_t item_size, size_t index)
    __attribute__((returns_nonnull, cold));

#define GP_AT(list, index)      \
    ((index) < (list).count     \
         ? &(list).items[index] \
         : (__typeof__((list).items))gp_list_reach(&(list), sizeof *(list).items, index))
#define GP_ADD(list)                                                           \
    ((__typeof__((list).items))((list).items && (list).count < (list).capacity \
                                    ? memset(&(list).items[(list).count++], 0, \
                                             sizeof *(list).items)             \
                                    : gp_list_reach(&(list), sizeof *(list).items, (list).count)))
#define GP_EACH(item, list)                              \
    for (__typeof__(*(list).items) *item = (list).items; \
         item && item < (list).items + (list).count; item++)
#define GP_SORT(list, compare) \
    ((list).count ? qsort((list).items, (list).count, sizeof *(list).items, compare) : (void)0)

#define GP_SORT_WITH(list, compare, context)                                                    \
    ((list).count ? qsort_r((list).items, (list).count, sizeof *(list).items, compare, context) \
                  : (void)0)

/* Frees a list of pointers, and what they point to. */
#define GP_FREE_ALL(list)     \
    do {                      \
        GP_EACH (item_, list) \
            free(*item_);     \
        free((list).items);   \
    } while (0)

/* Moves all the items of `more` to the end of `list`. */
#define GP_MOVE_ALL(list, more)     \
    do {                            \
        GP_EACH (item_, more)       \
            *GP_ADD(list) = *item_; \
        (more).count = 0;           \
    } while (0)

/* Removes a list's first `gone` items. */
#define GP_DROP_FIRST(list, gone)                                    \
    do {                                                             \
        size_t gone_ = (gone);                                       \
        if (gone_)                                                   \
            memmove((list).items, (list).items + gone_,              \
                    ((list).count -= gone_) * sizeof *(list).items); \
    } while (0)

/* Frees a uthash table whose items own nothing else. */
#define GP_HASH_FREE(head)                      \
    do {                                        \
        __typeof__(head) item_ = (head), next_; \
        HASH_CLEAR(hh, head);                   \
        for (; item_; item_ = next_) {          \
            next_ = item_->hh.next;             \
            free(item_);                        \
        }                                       \
    } while (0)

#define GP_COUNT(array) (sizeof(array) / sizeof *(array))
#define GP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GP_MAX(a, b) ((a) > (b) ? (a) : (b))

/* For comparison functions: negative if `a` is less. */
#define GP_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif
