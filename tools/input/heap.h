/* A priority queue of pointers to things that begin with a key of GP_KEY_WORDS words, least first.
 * It owns nothing but its list. */
#ifndef GP_HEAP_H
#define GP_HEAP_H

#include "base/memory.h"

#include <stdint.h>

enum { GP_KEY_WORDS = 4 };

/* Zeroed is empty. The least is items[0]. */
typedef GP_LIST(void *) gp_heap;

/* For qsort, too. */
int gp_key_order(const void *a, const void *b);

void gp_heap_add(gp_heap *heap, void *item);

/* Finds the first item its place after its key has grown. */
void gp_heap_settle(gp_heap *heap);

void gp_heap_remove_first(gp_heap *heap);

#endif
