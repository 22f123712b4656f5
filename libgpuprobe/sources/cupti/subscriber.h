/* Our subscription to CUPTI, and what is switched on under it.
 *
 * CUPTI has two families of functions, which one process cannot mix. The second lets the program's
 * own profiler subscribe beside us, if it uses that family too. These hide which one is in use. */
#ifndef GP_SUBSCRIBER_H
#define GP_SUBSCRIBER_H

#include "sources/cupti/api.h"

/* One thread at a time. Subscribes and registers our buffers; if `share`, beside others where CUPTI
 * and the driver allow it. Returns false, having told the user why, if that fails. */
bool gp_subscriber_open(CUpti_CallbackFunc callback, bool share);

/* Any thread may call the rest after that. */

CUptiResult gp_subscriber_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool on);
CUptiResult gp_subscriber_domain(CUpti_CallbackDomain domain);
bool gp_subscriber_has_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id);

/* Whether nobody is subscribed any more, as after CUPTI has shut itself down. */
bool gp_subscriber_is_gone(void);

/* These two wait for each other, and only one thread may flush. CUPTI 13.0 deadlocks if a kind is
 * switched while its own thread completes records, as in a flush, and the program loads a module:
 * each of the three then holds a lock that the next needs. */
CUptiResult gp_subscriber_kind(CUpti_ActivityKind kind, bool on);
CUptiResult gp_subscriber_flush(uint32_t flags);

/* The records of one runtime or driver call. CUPTI_ERROR_NOT_SUPPORTED before CUPTI 12.6. */
CUptiResult gp_subscriber_call_records(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool on);

/* Moves to a buffer's next record, or to its first from NULL. Returns false at the end. */
bool gp_subscriber_next_record(uint8_t *buffer, size_t used, CUpti_Activity **record);

/* How many records CUPTI has dropped since the last time that this was asked. */
size_t gp_subscriber_dropped(void);

#endif
