/* A line on the terminal that shows how far long work has got. Nothing is shown for quick work, or
 * where standard error is no terminal. */
#ifndef GP_PROGRESS_H
#define GP_PROGRESS_H

#include <stdint.h>

/* From one thread, before and after the work. `task` must last until the end. */
void gp_progress_begin(const char *task, uint64_t total);
void gp_progress_end(void);

/* Any thread. */
void gp_progress_add(uint64_t done);

#endif
