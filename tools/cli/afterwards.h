/* What `gpuprobe run` does once the command has ended: finds the run's traces and reports. */
#ifndef GP_AFTERWARDS_H
#define GP_AFTERWARDS_H

#include <stdint.h>

/* `pattern`, for glob(), takes in every file that the run may have written. `started` is in
 * nanoseconds since the epoch. */
void gp_report_run(const char *pattern, const char *run, uint64_t started);

#endif
