#include "input/merge.h"

/* Past this, events are sent before their turn. Only a contrived file overlaps so much. */
#define MAX_HELD_BYTES (256 << 20)

/* The rows of one kind in one frame. */
struct gp_merge_run {
    uint64_t due, lag, tie;
    uint64_t *next, *end, *values;
    enum gp_kind kind;
};

static inline bool precedes(const struct gp_merge_run *a, const struct gp_merge_run *b)
{
    return a->due < b->due || (a->due == b->due && a->tie < b->tie);
}

static void swap(struct gp_merge_run *a, struct gp_merge_run *b)
{
    struct gp_merge_run held = *a;
    *a = *b;
    *b = held;
}

void gp_merge_add(struct gp_merge *merge, struct gp_decoded *frame, uint64_t number)
{
    for (enum gp_kind kind = 0; kind < GP_KIND_COUNT; kind++) {
        struct gp_rows *rows = &frame->tables[kind];
        if (gp_schemas[kind].role != GP_EVENT || !rows->count)
            continue;
        uint64_t lag = GP_GPU_KINDS >> kind & 1 ? 2 * GP_LEAD : kind == GP_KIND_stack ? 0 : GP_LEAD;
        size_t words = rows->count * gp_schemas[kind].count, at = merge->heap.count;
        *GP_ADD(merge->heap) = (struct gp_merge_run){rows->values[0] + lag,
                                                     lag,
                                                     (uint64_t)kind << 56 | number,
                                                     rows->values,
                                                     rows->values + words,
                                                     rows->values,
                                                     kind};
        merge->held_bytes += words * sizeof(uint64_t);
        *rows = (struct gp_rows){0};
        for (struct gp_merge_run *heap = merge->heap.items;
             at && precedes(&heap[at], &heap[(at - 1) / 2]); at = (at - 1) / 2)
            swap(&heap[at], &heap[(at - 1) / 2]);
    }
}

static inline void sift_down(struct gp_merge_run *heap, size_t count)
{
    for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[at]))
            return;
        swap(&heap[child], &heap[at]);
    }
}

void gp_merge_until(struct gp_merge *merge, uint64_t time)
{
    struct gp_merge_run *top = merge->heap.items;
    while (merge->heap.count && (top->due < time || merge->held_bytes > MAX_HELD_BYTES)) {
        merge->consume(merge->context, top->kind, top->next);
        top->next += gp_schemas[top->kind].count;
        if (top->next < top->end) {
            top->due = top->next[0] + top->lag;
        } else {
            merge->held_bytes -= (size_t)(top->end - top->values) * sizeof(uint64_t);
            free(top->values);
            top->values = NULL;
            swap(top, &top[--merge->heap.count]);
        }
        sift_down(top, merge->heap.count);
    }
    if (time == UINT64_MAX) {
        free(merge->heap.items);
        memset(&merge->heap, 0, sizeof merge->heap);
    }
}
