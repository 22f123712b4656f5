/* What only the recorder's own files need, above all while they are being written. */
#ifndef GP_RING_LIVE_H
#define GP_RING_LIVE_H

#include "input/input.h"

#include <stdio.h>

/* Writes what survives of the first `frames` frames as a trace of its own, oldest first. Says why
 * and returns false if the input cannot be read. */
bool gp_ring_copy(const struct gp_input *input, uint64_t frames, FILE *out);

/* The number of the first frame that reaches `time`, or else of the frame that will come next. */
uint64_t gp_ring_frame_at(const struct gp_input *input, uint64_t time);

/* These make a snapshot that grows: the header and the mark, and then frames from `*next` on, until
 * one reaches `until`. The second returns whether it came to that one. */
void gp_ring_begin_marked_copy(const struct gp_input *input, const struct gp_slow_mark *mark,
                               FILE *out);
bool gp_ring_copy_more(const struct gp_input *input, uint64_t *next, uint64_t until, FILE *out);

/* The recorder holds a lock on its trace for as long as it runs. */
bool gp_ring_is_being_written(const char *path);

/* If the trace is still being written, keeps about so many bytes of its oldest frames in memory.
 * Those are the next to be overwritten, and every read must have the same start. */
void gp_ring_hold_oldest(struct gp_input *input, uint64_t bytes);

/* A pid can come again in a run, on another host or after exec, but not with the same start and
 * rank. */
bool gp_ring_same_recording(struct gp_input *a, struct gp_input *b);

#endif
