/* The PyTorch modules that a thread is calling. They are read from its Python frames, so there is
 * no forward hook for torch.compile to see. */
#ifndef GP_MODEL_MODULES_H
#define GP_MODEL_MODULES_H

#include "sources/host/python.h"

#include <stdbool.h>

enum { GP_MODEL_DEPTH = 32 };

/* On the host's thread, inside a C call. Innermost first: `function` is the class, and `file` the
 * path if that is known yet. Returns how many there are, which is GP_MODEL_DEPTH at most. */
size_t gp_model_modules(struct gp_python_frame *modules);

/* Of the thread's stacks since this was last asked: whether the latest had a module, and whether
 * any had none. */
struct gp_model_sighting {
    bool is_inside, was_outside;
} gp_model_modules_take_sighting(void);

#endif
