/* A stream of records in a spool, with the texts and definitions that they refer to, so that it
 * can be played into any catalog and holds no memory meanwhile. */
#ifndef GP_TRANSCRIPT_H
#define GP_TRANSCRIPT_H

#include "input/input.h"
#include "input/spool.h"

/* Zeroed but for the catalog that its records refer to, it is ready. One thread. */
struct gp_transcriber {
    const struct gp_catalog *catalog;
    struct gp_spool spool;
    struct gp_transcribed *written;
};

void gp_transcriber_add(struct gp_transcriber *transcriber, enum gp_kind kind, const void *record);

/* Hands over the sealed spool, for the caller to free, and is ready again. */
struct gp_spool gp_transcriber_finish(struct gp_transcriber *transcriber);

/* As gp_input_read(). Returns 0 or an errno. */
int gp_transcript_play(const struct gp_spool *spool, struct gp_catalog *catalog, uint64_t kinds,
                       gp_consumer *consume, void *context);

#endif
