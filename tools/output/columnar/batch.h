/* Gathers rows as columns in Arrow's memory layout, so that the Python package can hand them to
 * pyarrow without touching a cell. Each batch has one thread, and several may share a file.
 *
 * A batch is written as a line of JSON, {"table", "rows", "columns": [{"nulls", "varies",
 * "texts"}]} and then each column's bytes: a bitmap of the cells that are known, if it varies and
 * has nulls, and its values. A column that does not vary has one value. A text is a 32-bit index
 * into its column's "texts", and all else has 64 bits. Only the package of the same release reads
 * this. */
#ifndef GP_BATCH_H
#define GP_BATCH_H

#include "output/numbering.h"
#include "tables/types/value.h"

#include <pthread.h>
#include <stdio.h>

enum gp_cell_type { GP_WHOLE_CELL, GP_MAYBE_CELL, GP_REAL_CELL, GP_TEXT_CELL };

/* The last has no name. */
struct gp_batch_field {
    const char *name;
    enum gp_cell_type type;
};

/* A text that is only spelled out once. */
struct gp_lazy_text {
    size_t id; /* small, and the same for the same text in its column; 0 for null */
    const void *subject;
    char *(*spell)(const struct gp_job *job, const struct gp_lazy_text *text);
};

/* Half the columns are alike from top to bottom, so nothing is stored until a cell differs. */
enum gp_column_state { GP_NO_CELLS, GP_ALL_NULL, GP_ALL_ALIKE, GP_CELLS_VARY };

struct gp_batch_column {
    enum gp_column_state state;
    bool is_text;
    uint64_t first;
    void *values;
    GP_LIST(uint32_t) places; /* by a text's id: 1 + its index in this batch, or 0 */
    uint8_t *is_null;         /* a bitmap, as Arrow's but the other way round */
    size_t nulls;
    GP_LIST(char *) spelled; /* by id, from all batches so far */
    GP_LIST(const char *) texts;
    struct gp_numbered_text *numbers;
};

struct gp_batch {
    const char *table;
    const struct gp_batch_field *fields;
    const struct gp_job *job;
    FILE *out;
    size_t capacity; /* in rows; a multiple of 8 */
    struct gp_batch_column *columns;
    size_t rows, text_bytes;
    GP_LIST(char) message; /* the batch before, as it is written */
    pthread_t sender;
    bool is_sending;
};

/* Set the first five members, and zero the rest. */
void gp_batch_open(struct gp_batch *batch);

/* After each column has been given its cell. It writes the batch if that is full. */
void gp_batch_end_row(struct gp_batch *batch);

/* Writes the rows that are left. */
void gp_batch_close(struct gp_batch *batch);

/* These two serve the functions below. The second takes a cell that is the first of its column, or
 * the first to differ. */
uint32_t gp_batch_add_text(struct gp_batch *batch, struct gp_batch_column *column,
                           struct gp_lazy_text text) __attribute__((cold));
void gp_batch_change_state(const struct gp_batch *batch, struct gp_batch_column *column, bool known,
                           uint64_t bits) __attribute__((cold));

static inline void gp_batch_put(const struct gp_batch *batch, struct gp_batch_column *column,
                                bool is_text, bool known, uint64_t bits)
{
    if (column->state != GP_CELLS_VARY) {
        if (known ? column->state == GP_ALL_ALIKE && bits == column->first
                  : column->state == GP_ALL_NULL)
            return;
        gp_batch_change_state(batch, column, known, bits);
    }
    if (is_text)
        ((uint32_t *)column->values)[batch->rows] = (uint32_t)bits;
    else
        ((uint64_t *)column->values)[batch->rows] = bits;
    if (!known) {
        column->is_null[batch->rows / 8] |= (uint8_t)(1 << batch->rows % 8);
        column->nulls++;
    }
}

static inline void gp_batch_put_WHOLE(struct gp_batch *batch, struct gp_batch_column *column,
                                      uint64_t whole)
{
    gp_batch_put(batch, column, false, true, whole);
}

static inline void gp_batch_put_MAYBE(struct gp_batch *batch, struct gp_batch_column *column,
                                      struct gp_value whole)
{
    gp_batch_put(batch, column, false, whole.type, (uint64_t)whole.whole);
}

static inline void gp_batch_put_REAL(struct gp_batch *batch, struct gp_batch_column *column,
                                     double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    gp_batch_put(batch, column, false, isfinite(real), bits);
}

static inline void gp_batch_put_TEXT(struct gp_batch *batch, struct gp_batch_column *column,
                                     struct gp_lazy_text text)
{
    uint32_t place = !text.id                         ? 1
                     : text.id < column->places.count ? column->places.items[text.id]
                                                      : 0;
    gp_batch_put(batch, column, true, text.id,
                 (place ? place : gp_batch_add_text(batch, column, text)) - 1);
}

#endif
