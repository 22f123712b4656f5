/* Keeps the program's threads out of CUDA while PC sampling is switched on or off.
 *
 * Starting it takes a lock of CUPTI's and then one of the driver's, and a launch takes the two in
 * the other order. On an H100 with CUPTI 13.0, a start that met a launch hung the program every
 * time. Only traced calls can be held, so the gate also waits until it has caught a thread: that
 * one at least is in no other call. */
#ifndef GP_GATE_H
#define GP_GATE_H

#include "sources/cupti/calls.h"

/* The host's threads, round their outermost call. Either may wait. */
void gp_gate_enter(const struct gp_call_kind *kind);
void gp_gate_leave(const struct gp_call_kind *kind, bool failed);

/* The counter thread alone may call the rest. */

/* Returns false, with the gate open, if a stream capture is under way or the program's calls would
 * not end. If `insists`, it tries for longer, and the gate is shut in the end whatever they do. */
bool gp_gate_shut(bool insists);

/* Lets all calls through but those that begin a stream capture, which a switch might break. */
void gp_gate_open_partly(void);

/* Returns how long the gate has been shut since it was last open. */
uint64_t gp_gate_open(void);

#endif
