/* Every text, launch shape, stream and call site that the inputs refer to, each stored once and
 * numbered from 1. References in the records of an event stream are these numbers. Any thread
 * may use it, so the order of the numbers means nothing. */
#ifndef GP_CATALOG_H
#define GP_CATALOG_H

#include <gpuprobe/records.h>

/* Past these, new text becomes GP_OVERFLOW_TEXT, and a new definition becomes 0. */
#define GP_CATALOG_MAX_ENTRIES 500000
#define GP_CATALOG_MAX_BYTES (64 << 20)
#define GP_OVERFLOW_TEXT "(names past the limit)"

struct gp_catalog;

struct gp_catalog *gp_catalog_new(void);
void gp_catalog_free(struct gp_catalog *catalog);

/* Empty text is 0. */
uint32_t gp_catalog_add_text(struct gp_catalog *catalog, const char *text, size_t size);
uint32_t gp_catalog_define(struct gp_catalog *catalog, enum gp_kind kind, const void *record);

/* What these return lasts as long as the catalog. Id 0 gives "", or a record of zeros. */

/* Inert (base/text.h), so fit for any output. */
const char *gp_catalog_text(struct gp_catalog *catalog, uint64_t id);

/* As it was recorded, for opening a file by that name. */
const char *gp_catalog_raw_text(const struct gp_catalog *catalog, uint64_t id);

const void *gp_catalog_get(const struct gp_catalog *catalog, enum gp_kind kind, uint64_t id);

/* How many times something did not fit. */
uint64_t gp_catalog_overflow(const struct gp_catalog *catalog);

#endif
