#include "input/heap.h"

int gp_key_order(const void *a, const void *b)
{
    const uint64_t *x = a, *y = b;
    int word = 0;
    while (word < GP_KEY_WORDS - 1 && x[word] == y[word])
        word++;
    return GP_ORDER(x[word], y[word]);
}

void gp_heap_add(gp_heap *heap, void *item)
{
    size_t at = heap->count;
    *GP_ADD(*heap) = item;
    for (; at && gp_key_order(item, heap->items[(at - 1) / 2]) < 0; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

void gp_heap_settle(gp_heap *heap)
{
    void **items = heap->items, *item = items[0];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && gp_key_order(items[child + 1], items[child]) < 0;
        if (gp_key_order(item, items[child]) <= 0)
            break;
        items[at] = items[child];
    }
    items[at] = item;
}

void gp_heap_remove_first(gp_heap *heap)
{
    heap->items[0] = heap->items[--heap->count];
    gp_heap_settle(heap);
}
