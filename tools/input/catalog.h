/* Every text, launch shape, stream and call site that the inputs refer to, each stored once and
 * numbered from 1. References in the records of an event stream are these numbers. Any thread
 * may use it, so the order of the numbers means nothing. */
#ifndef GP_CATALOG_H
#define GP_CATALOG_H

#include "input/reader_limits.h"

#include <gpuprobe/records.h>

#include <stdbool.h>

struct gp_catalog;

struct gp_catalog *gp_catalog_new(void);
void gp_catalog_free(struct gp_catalog *catalog);

/* Empty text is 0. Past the limits, text becomes GP_OVERFLOW_TEXT and a definition becomes 0. */
uint32_t gp_catalog_add_text(struct gp_catalog *catalog, const char *text, size_t size);
uint32_t gp_catalog_define(struct gp_catalog *catalog, enum gp_kind kind, const void *record);

/* A program may name each range anew, and must not crowd out the other texts by that. So a new name
 * loses what emit_nvtx() adds to it, and past the limit on range names its numbers too. */
uint32_t gp_catalog_add_range_name(struct gp_catalog *catalog, const char *text, size_t size);

/* Likewise for an operator's input shapes, which become 0 past their own limit. */
uint32_t gp_catalog_add_shapes(struct gp_catalog *catalog, const char *text, size_t size);

/* Makes those two the same as gp_catalog_add_text(). Call it first. */
void gp_catalog_keep_range_names_whole(struct gp_catalog *catalog);
bool gp_catalog_keeps_range_names_whole(const struct gp_catalog *catalog);

/* What these return lasts as long as the catalog. Id 0 gives "", or a record of zeros. */

/* Inert (base/text.h), so fit for any output. */
const char *gp_catalog_text(struct gp_catalog *catalog, uint64_t id);

/* As it was recorded, for opening a file by that name. */
const char *gp_catalog_raw_text(const struct gp_catalog *catalog, uint64_t id);

const void *gp_catalog_get(const struct gp_catalog *catalog, enum gp_kind kind, uint64_t id);

struct gp_stack_walk {
    const struct gp_catalog *catalog;
    uint64_t id; /* of the next frame */
    int left;
};

static inline const struct gp_site *gp_next_frame(struct gp_stack_walk *walk)
{
    if (!walk->id || !walk->left)
        return NULL;
    const struct gp_site *frame = gp_catalog_get(walk->catalog, GP_KIND_site, walk->id);
    walk->id = frame->caller;
    walk->left--;
    return frame;
}

/* Goes outward from the frame `id`. A trace may hold a stack of any depth, so it stops at `most`.
 */
#define GP_EACH_FRAME(frame, catalog, id, most)                                        \
    for (struct gp_stack_walk walk_ = {catalog, id, most}; walk_.left; walk_.left = 0) \
        for (const struct gp_site *frame; (frame = gp_next_frame(&walk_));)

/* Every stage has the catalog, so it also counts the limits that were met on its inputs. */
void gp_limit_met(struct gp_catalog *catalog, enum gp_limit limit) __attribute__((cold));
uint64_t gp_limit_times_met(const struct gp_catalog *catalog, enum gp_limit limit);

#endif
