/* gpuprobe-dump --follow: keeps a file of gauges current. */
#ifndef GP_FOLLOW_H
#define GP_FOLLOW_H

#include "cli/watch.h"

/* Returns true once it is told to stop by a signal, and says why if it returns false. Frees the
 * watch. An `interval` of 0 is the default. */
bool gp_follow(struct gp_watch *watch, uint64_t interval, const char *trace, const char *output);

/* A path as the label `trace` has it, for the caller to free. It need not exist yet. */
char *gp_trace_label(const char *path);

#endif
