/* gpuprobe-dump --follow: keeps a file of gauges current, and keeps slow steps. */
#ifndef GP_FOLLOW_H
#define GP_FOLLOW_H

#include "cli/live/watch.h"
#include "cli/slow_steps/keeper.h"

struct gp_following {
    uint64_t interval;          /* 0 for the default */
    const char *trace, *output; /* the gauges' label, and their file or NULL */
    struct gp_keep_rule rule;
    bool asks_traces; /* for the rule */
};

/* Returns true once it is told to stop by a signal, and says why if it returns false. Frees the
 * watch. */
bool gp_follow(struct gp_watch *watch, const struct gp_following *following);

/* A path as the label `trace` has it, for the caller to free. It need not exist yet. */
char *gp_trace_label(const char *path);

#endif
