/* Carries messages from any thread to the writer, in each thread's order, without a lock.
 *
 * A thread fills a chunk of its own from a fixed pool. When the pool is empty the message is lost
 * and counted: a host thread never waits. */
#ifndef GP_QUEUE_H
#define GP_QUEUE_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* The largest message. */
#define GP_MESSAGE_MAX 16384

/* Runs on the writer thread. `thread` is the sender's system thread id. */
typedef void gp_handler(const void *message, uint32_t thread);

/* Records that never reached the file, by where they were lost. Any thread adds to them. */
extern struct gp_losses {
    _Atomic uint64_t by_cupti, in_queue, in_tables, on_disk;
} gp_losses;

/* Returns 0 or a negative errno. In a forked child it starts afresh. */
int gp_queue_open(void);

/* Returns room for one message, aligned to 8, or NULL. gp_queue_commit() sends it. The handler must
 * be a function of this library. */
void *gp_queue_reserve(gp_handler *handler, size_t size);
void gp_queue_commit(const void *message);

/* On the writer thread: hands each message sent so far to its handler. Returns their bytes. */
size_t gp_queue_drain(void);

#endif
