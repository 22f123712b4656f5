/* Watches a job's traces, and keeps the seconds round each slow step (docs/slow-steps.md). It runs
 * in a process of its own, so that neither its work nor its failure can reach the job. */
#ifndef GP_KEEPER_H
#define GP_KEEPER_H

#include "input/files/files.h"

#include <sys/types.h>

struct gp_keep_rule {
    double factor; /* 0 for none */
    uint64_t most;
};

/* Takes the values of GPUPROBE_KEEP_SLOW and GPUPROBE_KEEP_SLOW_COUNT, each of which may be NULL.
 * Says why and returns false if one is not understood. */
bool gp_keep_rule_parse(struct gp_keep_rule *rule, const char *factor, const char *most);

enum gp_wanted_traces {
    GP_KNOWN_TRACES,   /* those to search; a new one may be missed for a while */
    GP_ALL_OWN_TRACES, /* those to search */
    GP_ALL_RANKS,      /* also those that other keepers search */
};

/* Zeroed is one that was never started. */
struct gp_keeper {
    struct gp_keep_rule rule;
    bool asks_traces; /* each process has the rule that it was recorded with, instead */
    void (*open)(void *context, gp_inputs *inputs, enum gp_wanted_traces wanted);
    void *context;

    pid_t pid;
    int lifeline;
};

/* Set the first four members. Says so if it cannot start. */
void gp_keeper_start(struct gp_keeper *keeper);

/* Waits for its last look. It also ends if the caller dies. */
void gp_keeper_stop(struct gp_keeper *keeper);

#endif
