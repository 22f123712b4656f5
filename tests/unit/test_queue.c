#include "unit.h"

#include "store/queue.h"

#include <pthread.h>

enum { THREADS = 8, MESSAGES = 100000 };

struct message {
    uint64_t sender, number;
};

static uint64_t next[THREADS], received;
static atomic_int running;

static void receive(const void *data, uint32_t thread)
{
    const struct message *message = data;
    assert_true(message->number >= next[message->sender]);
    next[message->sender] = message->number + 1;
    received++;
}

static void send(uint64_t sender, uint64_t number, size_t size)
{
    struct message *message = gp_queue_reserve(receive, size);
    if (message) {
        *message = (struct message){sender, number};
        gp_queue_commit(message);
    }
}

static void *send_many(void *sender)
{
    for (uint64_t i = 0; i < MESSAGES; i++)
        send((uintptr_t)sender, i, sizeof(struct message) + i % 100);
    running--;
    return NULL;
}

static void each_threads_messages_come_in_order_or_are_counted(void **state)
{
    pthread_t threads[THREADS];
    assert_int_equal(gp_queue_open(), 0);
    running = THREADS;
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, send_many, (void *)i);
    while (running)
        gp_queue_drain();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    gp_queue_drain();
    assert_int_equal(received + gp_losses.in_queue, THREADS * MESSAGES);
}

static void a_full_queue_drops_and_then_recovers(void **state)
{
    assert_int_equal(gp_queue_open(), 0);
    received = next[0] = 0;
    for (uint64_t i = 0; i < 5000; i++)
        send(0, i, GP_MESSAGE_MAX);
    uint64_t lost = gp_losses.in_queue;
    gp_queue_drain();
    assert_true(lost > 0);
    assert_int_equal(received + lost, 5000);
    send(0, 5000, GP_MESSAGE_MAX);
    gp_queue_drain();
    assert_int_equal(next[0], 5001);
}

int main(void)
{
    RUN(TEST(each_threads_messages_come_in_order_or_are_counted),
        TEST(a_full_queue_drops_and_then_recovers));
}
