/* Which records and callbacks CUPTI is asked for. One thread at a time, but for
 * the last four.
 *
 * The host's threads go on calling CUDA while these are switched, and CUPTI 13.0 then has five
 * faults, which set the order:
 *   - If a launch comes when copies have been enabled and kernels not yet, no kernel is recorded
 *     until all are disabled. So kernels come first.
 *   - If it sees a call begin and not end, that thread's later calls have no times. It sees both as
 *     long as we have a callback on the call, so callbacks stay on from the first capture.
 *   - A fill that is being queued while fills are switched is never timed, and holds back every
 *     later buffer. So copies and fills are switched by the host, between its calls.
 *   - A copy that is being queued during a switch can leave a record that crashes CUPTI's own
 *     thread later. So a switch waits for the copies and fills of other threads.
 *   - A switch can deadlock with a module that is being loaded (subscriber.h). CUPTI's thread also
 *     wakes without a flush, so a switch waits for launches and loads too.
 * Before 13.0 update 1, disabling kernels can also deadlock with a launch, so none may be under
 * way. CUPTI 12.8 crashes if kernels are disabled while a context is half made, so a switch waits
 * for calls that make or destroy one. */
#ifndef GP_SELECTION_H
#define GP_SELECTION_H

#include "sources/cupti/calls.h"

/* What is needed whether or not capture is on. It comes first once CUPTI is attached. If that
 * was `late`, CUPTI makes no records of calls: attached to a live context it makes all of them or
 * none. */
void gp_selection_begin(bool late);

/* The rest. Returns false, having told the user why, if the GPU cannot be traced. */
bool gp_selection_on(void);
void gp_selection_off(void);

/* Finishes either of those, and returns as the first does. */
bool gp_selection_settle(void);

/* Switches off all that was asked for. */
void gp_selection_end(void);

/* The callbacks on the traced calls, which gp_selection_on() switches on too. Returns whether CUPTI
 * took any. */
bool gp_selection_callbacks(bool on);

/* Adds unified memory's migrations if they are wanted. CUPTI takes this once a context exists. */
void gp_selection_migration(void);

/* On the host's thread, round a traced call. The second is called only if the first returned true,
 * which it does if it has put off all switching. */
bool gp_selection_lock(const struct gp_call_kind *kind);
void gp_selection_unlock(void);

/* The same, round a call that may make or destroy a context. */
bool gp_selection_lock_contexts(void);
void gp_selection_unlock_contexts(void);

#endif
