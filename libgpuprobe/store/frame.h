/* The records gathered for one frame of the file, with all the text and definitions they refer to,
 * so that a frame can be read alone. Writer thread only. Zeroed is empty. */
#ifndef GP_FRAME_H
#define GP_FRAME_H

#include "store/intern.h"

#include <gpuprobe/records.h>

/* Longer text is cut, and ends in a hash of the whole so that two texts never become one. */
#define GP_TEXT_MAX (128 << 10)

struct gp_frame {
    struct gp_intern texts;
    struct gp_intern tables[GP_KIND_COUNT]; /* `content` holds the rows */
    size_t added;                           /* events and definitions */
    uint64_t first, last;
};

/* Return the reference to store in a field. NULL and empty text are 0. */
uint64_t gp_frame_bytes(struct gp_frame *frame, const char *text, size_t size);
uint64_t gp_frame_text(struct gp_frame *frame, const char *text);
uint64_t gp_frame_define(struct gp_frame *frame, enum gp_kind kind, const void *record);

/* Adds an event, or sets the state that has the record's key. */
void gp_frame_add(struct gp_frame *frame, enum gp_kind kind, const void *record);

/* Rewrites a record's references to text in `from` as references in `to`. */
void gp_frame_carry(struct gp_frame *to, const struct gp_frame *from, enum gp_kind kind,
                    void *record);

/* Empties `frame`, then gives it the keyed state of `previous`. */
void gp_frame_follow(struct gp_frame *frame, const struct gp_frame *previous);

static inline size_t gp_frame_rows(const struct gp_frame *frame, enum gp_kind kind)
{
    return frame->tables[kind].content.size / (gp_schemas[kind].count * sizeof(uint64_t));
}

static inline uint64_t *gp_frame_row(const struct gp_frame *frame, enum gp_kind kind, size_t row)
{
    return (uint64_t *)frame->tables[kind].content.data + row * gp_schemas[kind].count;
}

#endif
