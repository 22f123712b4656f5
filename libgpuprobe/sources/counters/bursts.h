/* Schedules bursts of counter samples on a thread of its own: dense while the kernels that matter
 * lack samples, then rare, with the hardware given back in between. */
#ifndef GP_COUNTERS_H
#define GP_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

/* Starts the thread unless it has been, and waits until `deadline` for it to ready the devices. It
 * calls `loaded` whenever it may have loaded a library, whose exit handlers must not run before
 * gp_counters_stop(). */
void gp_counters_start(void (*loaded)(void), uint64_t deadline);

/* Any thread: whether CUPTI may be called. Once it may not, the counters soon come to rest. */
void gp_counters_allow(bool on);

/* On the host thread that creates or destroys a context. A device is sampled while it has one. */
void gp_counters_context(uint32_t device, bool created);

/* As capture is switched on, which may be only briefly. */
void gp_counters_resume(void);

void gp_counters_stop(uint64_t deadline);

/* In a forked child. */
void gp_counters_forget(void);

#endif
