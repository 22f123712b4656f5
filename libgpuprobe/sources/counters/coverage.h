/* Tells the counter thread whether the kernels that now take the time still lack samples, and
 * when there is work to sample. */
#ifndef GP_COVERAGE_H
#define GP_COVERAGE_H

#include <stdbool.h>
#include <stdint.h>

/* What the hardware is used for. */
enum gp_turn { GP_MAIN_PASS, GP_CACHE_PASS, GP_PIPE_PASS, GP_PC_SAMPLING, GP_TURNS };

/* Writer thread. `identity` is the same for launches of one kernel and block. */
void gp_coverage_kernel(uint32_t device, uint64_t identity, uint64_t blocks, uint64_t start,
                        uint64_t end);

/* Counter thread: the device is sampled from `start` to `end`. */
void gp_coverage_burst(uint32_t device, enum gp_turn turn, uint64_t start, uint64_t end);

/* Any thread. False once the device has run no kernel for a while. */
bool gp_coverage_lacking(uint32_t device);

/* Any thread: whether what still lacks samples is too little to hold up the other turns. */
bool gp_coverage_mostly_covered(uint32_t device);

/* Any thread: whether kernels have taken a fair part of the device's latest time. If so, whether
 * many of them have not had this turn, and how long a typical one takes. */
bool gp_coverage_is_busy(uint32_t device);
bool gp_coverage_wants(uint32_t device, enum gp_turn turn);
uint64_t gp_coverage_typical_ns(uint32_t device);

/* Any thread: whether kernels took less than half of the device's latest time. */
bool gp_coverage_mostly_idle(uint32_t device);

/* On a host thread, at each launch. */
void gp_coverage_launch(void);

/* Counter thread: whether the program has launched anything since this was last asked. */
bool gp_coverage_launched(void);

#endif
