/* What the names of ranges, functions and system calls say that the host is doing. Any thread. */
#ifndef GP_HOST_ACTIVITY_H
#define GP_HOST_ACTIVITY_H

#include "prescan/job.h"

enum gp_purpose {
    GP_PURPOSE_UNKNOWN,
    GP_PURPOSE_INPUT,  /* getting the next batch */
    GP_PURPOSE_OUTPUT, /* saving or logging */
};

/* Of a range or a function. */
enum gp_purpose gp_purpose_of(const char *name);

/* The name of the innermost function in a Python stack that gets input, as a text, or 0. */
uint64_t gp_input_function_in(const struct gp_job *job, uint64_t python);

/* Whether a Python stack passes data to or from another process. */
bool gp_is_in_multiprocessing(const struct gp_job *job, uint64_t python);

enum gp_wait_kind {
    GP_WAIT_OTHER,
    GP_WAIT_FILE,    /* reads or opens one */
    GP_WAIT_CHANNEL, /* a pipe or a socket, such as that to a worker process */
    GP_WAIT_THREAD,  /* a lock, a queue or a future */
    GP_WAIT_SLEEP,
    GP_WAIT_WRITE,
};

/* Of a thread's state, as the recorder or Nsight Systems names it. */
enum gp_wait_kind gp_wait_of(const char *state);

/* Whether it has the thread in which PyTorch's DataLoader pins its batches. */
bool gp_has_pinning_thread(const struct gp_job *job, const struct gp_process *process);

#endif
