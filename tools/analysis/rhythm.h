/* Finds when a process settled down, and the step that it repeats.
 *
 * A job that is loading, compiling or autotuning keeps meeting kernels that it has not run before.
 * So the steady state runs from the first long stretch without a new kernel to the end of the last.
 */
#ifndef GP_RHYTHM_H
#define GP_RHYTHM_H

#include "analysis/results.h"

struct gp_rhythm;

struct gp_rhythm *gp_rhythm_new(struct gp_catalog *catalog);
void gp_rhythm_kernel(struct gp_rhythm *rhythm, const struct gp_kernel *kernel,
                      const struct gp_shape *shape);
void gp_rhythm_range(struct gp_rhythm *rhythm, const struct gp_nvtx *event);
void gp_rhythm_pause(struct gp_rhythm *rhythm, uint64_t ns, bool fresh);

/* The same for ranges whose names differ only in their numbers, as "step 1" and "step 2" do. */
uint64_t gp_step_key(const char *name);

/* Sets the process's steady state and step, and frees `rhythm`. */
void gp_rhythm_conclude(struct gp_rhythm *rhythm, struct gp_process *process);

#endif
