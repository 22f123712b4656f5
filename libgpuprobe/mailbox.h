/* The recorder's end of <gpuprobe/mailbox.h>. One thread at a time. */
#ifndef GP_MAILBOX_H
#define GP_MAILBOX_H

#include <gpuprobe/mailbox.h>

/* If this fails, `gpuprobe ctl` finds no recorder and nothing else is lost. */
void gp_mailbox_open(void);

/* Answers a request if there is one. `obey` returns 0 or a negative errno. */
void gp_mailbox_serve(int (*obey)(enum gp_command command, uint64_t *frames));

/* In a forked child. */
void gp_mailbox_forget(void);

#endif
