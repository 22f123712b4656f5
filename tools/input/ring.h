/* Reads the recorder's own files (docs/format.md), finished, killed or still being written. */
#ifndef GP_INPUT_RING_H
#define GP_INPUT_RING_H

#include "input/input.h"

#include <stdio.h>

extern const struct gp_input_format gp_ring_format;

/* Writes what survives of the first `frames` frames as a trace of its own, oldest first. Says why
 * and returns false if the input cannot be read. */
bool gp_ring_copy(const struct gp_input *input, uint64_t frames, FILE *out);

#endif
