/* The limits of an SM, which its compute capability fixes. */
#ifndef GP_ARCHITECTURES_H
#define GP_ARCHITECTURES_H

#include <gpuprobe/records.h>

#include <stdbool.h>

/* Sets them from `major` and `minor`. Returns false, and changes nothing, if those are unknown. */
bool gp_architecture_limits(struct gp_device *device);

/* The known capabilities in turn, as 10 * major + minor, and then 0. */
unsigned gp_architecture_at(size_t index);

#endif
