/* Reads the recorder's own files (docs/format.md), finished, killed or still being written. */
#ifndef GP_INPUT_RING_H
#define GP_INPUT_RING_H

#include "input/input.h"

extern const struct gp_input_format gp_ring_format;

#endif
