/* An input that came from another profiler's file. That is parsed once, when it is opened
 * (import/importer.h), and every read takes the records from a cache on disk. */
#ifndef GP_IMPORT_H
#define GP_IMPORT_H

#include "input/import/spool.h"
#include "input/reader.h"

struct gp_import_rank {
    int64_t rank, world; /* -1 if unknown */
};

/* The `state` of such an input. */
struct gp_imported {
    struct gp_spool state, events;
    struct gp_import_rank rank;
    struct gp_input next; /* without state, if there is none */
};

/* For a struct gp_input_format. */
bool gp_import_read(struct gp_input *input, struct gp_catalog *catalog, uint64_t kinds,
                    gp_consumer *consume, void *context);
void gp_import_close(struct gp_input *input);

/* The rest take any open input, of whatever format. */

static inline bool gp_is_import(const struct gp_input *input)
{
    return input->format->read == gp_import_read;
}

/* Moves out the next process of the same file, for the caller to close. That holds the rest. */
bool gp_import_take_next(struct gp_input *input, struct gp_input *next);

struct gp_import_rank gp_import_rank_of(const struct gp_input *input);

#endif
