/* How `gpuprobe ctl` reaches a recorder: through a page of shared memory that has no name but its
 * descriptor in /proc/PID/fd, which the kernel lets only the process's owner open.
 *
 * The caller locks it with flock, sets `command`, adds one to `asked`, and waits for `answered` to
 * equal that. */
#ifndef GPUPROBE_MAILBOX_H
#define GPUPROBE_MAILBOX_H

#include <stdint.h>

/* A recorder that lays the page out differently must change this name. */
#define GP_MAILBOX_NAME "gpuprobe-mailbox-1"

enum gp_command { GP_ASK_STATUS, GP_ASK_START, GP_ASK_STOP, GP_ASK_FLUSH, GP_ASK_FORCE };

struct gp_mailbox {
    _Atomic uint32_t asked, answered, command;
    int32_t result; /* 0 or a negative errno */
    uint32_t capturing;
    uint64_t frames; /* after a flush, how many have been written */
};

#endif
