/* Takes CUPTI out of a running program, which is the only way to get its whole cost back.
 *
 * cuptiFinalize frees CUPTI's state without waiting for the threads that use it, so a wrong order
 * kills the program:
 *   - Nothing is disabled first. That does not keep threads out of CUPTI's code, and a graph that
 * is replayed with kernels disabled faults afterwards.
 *   - cuptiFinalize is called from the exit callback of one of the program's calls. Every other
 *     thread that is in a call is held at its own exit callback, and then calls cuptiFinalize too.
 * A thread that is held at an entry callback instead corrupts the heap.
 *   - The GPU has finished all traced work. We learn that from CUPTI giving back every buffer,
 *     since a synchronisation would break a stream capture, and could wait for good.
 *   - Every thread that may call CUDA (callers.h) is among those held, or CUPTI stays attached. No
 *     callback can stop a call that begins during the teardown. A graph's replay then faults, and
 *     any other call corrupts the heap if its thread is preempted. Waiting until no thread is
 *     preempted is not enough, since one can wake afterwards. */
#ifndef GP_DETACH_H
#define GP_DETACH_H

#include "sources/cupti/calls.h"

#include <pthread.h>

/* Held by whichever of our threads uses CUPTI, so that it is not torn down under them. */
extern pthread_mutex_t gp_detach_lock;

/* With the lock held, before each attachment. `detached` will run on one of the host's threads,
 * with the lock held. */
void gp_detach_prepare(void (*detached)(void));

/* Any thread: asks for CUPTI to be detached at the next safe call, or takes that back. */
void gp_detach_want(bool on);

/* Any thread: why CUPTI has to stay attached, or NULL. */
const char *gp_detach_obstacle(void);

/* On the host's thread, round its outermost call. After the second, CUPTI may be gone. */
void gp_detach_enter(const struct gp_call_kind *kind);
void gp_detach_leave(const struct gp_call_kind *kind, const CUpti_CallbackData *call, bool entered);

/* A graph has gained a node, perhaps in a stream capture that began before the attachment. */
void gp_detach_note_graph_node(void);

#endif
