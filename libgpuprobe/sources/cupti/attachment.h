/* Whether CUPTI is attached and tracing. It is attached as CUDA starts, or late: at the first
 * capture. From then on it follows capture by switching records on and off.
 *
 * It is never detached. cuptiFinalize frees CUPTI's state without waiting for the threads that use
 * it, and no callback can hold back a thread that enters CUDA meanwhile. docs/capture.md has what
 * that did to programs. */
#ifndef GP_ATTACHMENT_H
#define GP_ATTACHMENT_H

#include "sources/cupti/api.h"

/* What an attachment needs of the thread that flushes CUPTI. Any thread may call these. */
struct gp_attachment_hooks {
    void (*attached)(void);     /* once it is */
    void (*found_device)(void); /* returns once the samplers have started on the new devices */
    bool (*flush)(bool force, uint64_t deadline);
};

/* Inside cuInit. Returns false, having told the user why, if the GPU cannot be traced at all. */
bool gp_attachment_start(struct gp_attachment_hooks hooks);

/* Any thread: returns whether CUPTI may be called. If so, the release must follow. */
bool gp_attachment_acquire(uint64_t patience);
void gp_attachment_release(void);

/* Any thread: whether CUPTI is attached only at the first capture. */
bool gp_attachment_is_late(void);

/* On the flushing thread, now and then: notices a CUPTI that has failed, and marks the time that
 * goes untraced. */
void gp_attachment_check(void);

/* On that thread, with what each of its flushes returned. */
void gp_attachment_flushed(CUptiResult result);

/* As the process begins to exit: CUPTI is not attached after this. */
void gp_attachment_freeze(void);

/* No callback does anything after this. If `disable`, CUPTI is told to stop too. */
void gp_attachment_end(bool disable);

/* In a forked child. */
void gp_attachment_forget(void);

#endif
