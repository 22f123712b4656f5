/* The thread that switches capture by the clock, and at the word of `gpuprobe ctl`. */
#ifndef GP_CONTROL_H
#define GP_CONTROL_H

#include <stdint.h>

/* Once the writer runs. */
void gp_control_start(void);

void gp_control_stop(uint64_t deadline);

/* In a forked child. */
void gp_control_forget(void);

#endif
