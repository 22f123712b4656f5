/* Switches capture on and off, for every source at once. Any thread. */
#ifndef GP_CAPTURE_H
#define GP_CAPTURE_H

#include <stdbool.h>
#include <stdint.h>

/* As recording starts, before any source does. */
void gp_capture_begin(uint64_t time);

/* When this returns 0, the caller's next CUDA call is traced or not as asked. Else a negative
 * errno.
 */
int gp_capture_set(bool on);

/* From now on `follow` is called with each change, and it is called now if capture is on. It
 * may refuse a start by returning false. */
void gp_capture_attach(bool (*follow)(bool on));

/* Writes out all that has finished, and if `force` all that has not. Sets `frames` to how many the
 * trace then has. Returns 0 or a negative errno. */
int gp_capture_flush(bool force, uint64_t *frames);

/* In a forked child. */
void gp_capture_forget(void);

#endif
