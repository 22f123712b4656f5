/* The threads that may call CUDA at any moment, which must all be held while CUPTI is detached.
 *
 * These are the threads that have called CUDA in the last second for which CUPTI was attached, and
 * all that have ever replayed a graph. One that has ended still counts, since a new one may be
 * taking its place. */
#ifndef GP_CALLERS_H
#define GP_CALLERS_H

#include <stdbool.h>

/* With gp_detach_lock held. Calls are not seen while CUPTI is detached, so that time is not
 * counted. */
void gp_callers_watch(bool on);

/* On a host thread, at each end of a call, and when it is no longer held. */
void gp_callers_note(bool replays);

/* On a host thread that will stay in its callback until its next gp_callers_note. */
void gp_callers_hold(void);

/* Whether the calling thread is one of them. */
bool gp_callers_include_this_thread(void);

/* Any thread. */
bool gp_callers_are_held(void);

#endif
