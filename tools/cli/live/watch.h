/* Looks at a job's traces again and again, for `top` and --follow. Main thread. */
#ifndef GP_WATCH_H
#define GP_WATCH_H

#include "output/live/live_metrics.h"

/* Set the first four, and zero the rest. */
struct gp_watch {
    char **paths;
    int path_count;
    long device;     /* -1 for all */
    uint64_t window; /* 0 for the default */

    /* What the latest look found. The processes are in the order of their ranks. */
    gp_live_metrics_list processes;
    char *message; /* the first thing that it would have said, inert; or NULL */
    uint64_t now, took;
    GP_LIST(struct gp_sighting) sightings; /* of the processes, in their order */
};

/* A trace that is missing or unreadable may yet come, and is only a `message`. Returns false, with
 * the reason there, for one that can never be followed. Says nothing. */
bool gp_watch_look(struct gp_watch *watch);

/* How long to rest, in milliseconds: never less than the look took, so as to leave the job its
 * cores. */
int gp_watch_rest(const struct gp_watch *watch, uint64_t interval);

void gp_watch_free(struct gp_watch *watch);

/* For --interval and --window. Says why if it returns false. */
bool gp_watch_take_time(const char *flag, const char *text, uint64_t *ns);

#endif
