/* Tells what a file holds, without reading it through. Any thread. */
#ifndef GP_FORMATS_H
#define GP_FORMATS_H

#include "input/reader.h"

/* Says nothing. */
enum gp_content gp_input_content(const char *path);

/* NULL if the file starts as none does. */
const struct gp_input_format *gp_input_format_of(int fd);

/* A file that is named as a trace and is none is worth listing; a log or a checkpoint is not. */
bool gp_input_may_be_a_trace(const char *path);

#endif
