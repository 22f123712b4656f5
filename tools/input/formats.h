/* Tells what a file holds, without reading it through. Any thread. */
#ifndef GP_FORMATS_H
#define GP_FORMATS_H

#include "input/input.h"

/* Of those in a folder, only the first kind here is read. */
enum gp_content {
    GP_RECORDING,
    GP_TORCH_TRACE,
    GP_NSYS_EXPORT,
    GP_NSYS_REPORT,
    GP_OWN_EXPORT, /* what gpuprobe wrote in another profiler's format */
    GP_NO_TRACE,
};

/* Says nothing. */
enum gp_content gp_input_content(const char *path);

/* Says that the file is in no format that can be read, and returns false. `what` it is instead may
 * be NULL. */
bool gp_input_refuse(const char *path, const char *what);

#endif
