/* The host's threads: their names, and whether those that feed the GPU are running or blocked.
 * It reads /proc, and interposes nothing. */
#ifndef GP_THREADS_H
#define GP_THREADS_H

#include "store/frame.h"

/* Writer thread: records the thread's name, if that has not been done lately. */
void gp_threads_name(struct gp_frame *frame, uint32_t thread);

/* On a host thread, as it makes a CUDA call: has its state sampled from now on. */
void gp_threads_feeding(void);

void gp_threads_start(void);
void gp_threads_stop(uint64_t deadline);

/* In a forked child. */
void gp_threads_forget(void);

#endif
