/* Finds the recorders in running processes, and talks to them (<gpuprobe/mailbox.h>). */
#ifndef GP_RECORDERS_H
#define GP_RECORDERS_H

#include "base/memory.h"

#include <gpuprobe/mailbox.h>

#include <stdbool.h>
#include <sys/types.h>

struct gp_recorder {
    pid_t pid;
    char *mailbox, *trace; /* as paths in /proc; `trace` may be NULL */
    struct gp_mailbox answer;
};

typedef GP_LIST(struct gp_recorder) gp_recorders;

/* Those in a process and in all its descendants, as under a launcher. Says why and returns false if
 * there is none. */
bool gp_recorders_find(gp_recorders *recorders, pid_t pid);

/* Sets the recorder's `answer`. Says why and returns false if it fails. */
bool gp_recorder_ask(struct gp_recorder *recorder, enum gp_command command);

void gp_recorders_free(gp_recorders *recorders);

#endif
