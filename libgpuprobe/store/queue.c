#include "store/queue.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CHUNK_BYTES = 32 << 10, CHUNKS = 1024, WORDS = CHUNKS / 64, AHEAD = 512 };

struct envelope {
    int32_t handler; /* its distance from gp_queue_drain(), which saves four bytes a message */
    uint32_t size;   /* with this envelope and the padding */
};

struct chunk {
    _Atomic uint64_t ticket; /* the order in which chunks were taken; 0 while free */
    _Atomic uint32_t committed;
    atomic_bool sealed;
    uint32_t thread;
    uint32_t consumed; /* the writer's alone */
    _Alignas(64) char data[CHUNK_BYTES - 64];
};

struct gp_losses gp_losses;

static struct chunk *pool;
static _Atomic uint64_t taken[WORDS], tickets;
static pthread_key_t exit_key;

static _Thread_local struct writing {
    struct chunk *chunk;
    uint32_t reserved, thread;
} mine;

static void seal(void *unused)
{
    (void)unused;
    if (mine.chunk)
        atomic_store_explicit(&mine.chunk->sealed, true, memory_order_release);
    mine.chunk = NULL;
}

int gp_queue_open(void)
{
    if (pool) {
        munmap(pool, sizeof *pool * CHUNKS);
    } else {
        int error = pthread_key_create(&exit_key, seal);
        if (error)
            return -error;
    }
    mine.chunk = NULL;
    mine.thread = 0;
    gp_losses = (struct gp_losses){0};
    for (int i = 0; i < WORDS; i++)
        taken[i] = 0;
    void *memory = mmap(NULL, sizeof *pool * CHUNKS, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    pool = memory == MAP_FAILED ? NULL : memory;
    return pool ? 0 : -errno;
}

/* Takes the lowest free chunk, so that a quiet process touches few pages. */
static struct chunk *take_chunk(void)
{
    for (int word = 0; pool && word < WORDS; word++) {
        for (uint64_t bits = taken[word]; ~bits;) {
            int bit = __builtin_ctzll(~bits);
            if (!atomic_compare_exchange_weak(&taken[word], &bits, bits | UINT64_C(1) << bit))
                continue;
            struct chunk *chunk = &pool[word * 64 + bit];
            if (!mine.thread)
                mine.thread = (uint32_t)syscall(SYS_gettid);
            pthread_setspecific(exit_key, chunk);
            chunk->thread = mine.thread;
            chunk->ticket = ++tickets;
            return chunk;
        }
    }
    return NULL;
}

__attribute__((noinline)) static bool renew_chunk(size_t size)
{
    seal(NULL);
    mine.reserved = 0;
    if (size <= sizeof mine.chunk->data && (mine.chunk = take_chunk()))
        return true;
    gp_losses.in_queue++;
    return false;
}

void *gp_queue_reserve(gp_handler *handler, size_t size)
{
    struct writing *writing = &mine;
    __asm__("" : "+r"(writing)); /* or the compiler looks up the thread's storage at each use */
    size = (sizeof(struct envelope) + size + 7) & ~(size_t)7;
    if ((!writing->chunk || writing->reserved + size > sizeof writing->chunk->data) &&
        !renew_chunk(size))
        return NULL;
    struct envelope *envelope = (struct envelope *)(writing->chunk->data + writing->reserved);
    *envelope =
        (struct envelope){(int32_t)((intptr_t)handler - (intptr_t)gp_queue_drain), (uint32_t)size};
    /* The writer's core read these lines last, so fetch them back before they are needed. */
    __builtin_prefetch((char *)envelope + AHEAD, 1);
    writing->reserved += (uint32_t)size;
    return envelope + 1;
}

void gp_queue_commit(const void *message)
{
    const struct envelope *envelope = (const struct envelope *)message - 1;
    struct chunk *chunk =
        &pool[(size_t)((const char *)envelope - (const char *)pool) / sizeof *pool];
    uint32_t end = (uint32_t)((const char *)envelope - chunk->data) + envelope->size;
    atomic_store_explicit(&chunk->committed, end, memory_order_release);
}

static size_t drain_chunk(struct chunk *chunk)
{
    bool sealed = chunk->sealed; /* read first: nothing is committed after the seal */
    uint32_t from = chunk->consumed, to = chunk->committed;
    for (uint32_t at = from; at < to;) {
        const struct envelope *envelope = (const struct envelope *)(chunk->data + at);
        ((gp_handler *)((intptr_t)gp_queue_drain + envelope->handler))(envelope + 1, chunk->thread);
        at += envelope->size;
    }
    chunk->consumed = to;
    if (sealed) {
        size_t index = (size_t)(chunk - pool);
        chunk->ticket = 0;
        chunk->committed = chunk->consumed = 0;
        chunk->sealed = false;
        taken[index / 64] &= ~(UINT64_C(1) << index % 64);
    }
    return to - from;
}

static int by_ticket(const void *a, const void *b)
{
    return pool[*(const uint16_t *)a].ticket < pool[*(const uint16_t *)b].ticket ? -1 : 1;
}

size_t gp_queue_drain(void)
{
    /* A chunk taken during the scan waits for the next one, or we might see it and miss the chunk
     * that the same thread took just before. */
    uint64_t newest = tickets;
    uint16_t order[CHUNKS];
    size_t count = 0, bytes = 0;
    for (int word = 0; word < WORDS; word++) {
        for (uint64_t bits = taken[word]; bits; bits &= bits - 1) {
            int index = word * 64 + __builtin_ctzll(bits);
            uint64_t ticket = pool[index].ticket;
            if (ticket && ticket <= newest)
                order[count++] = (uint16_t)index;
        }
    }
    qsort(order, count, sizeof *order, by_ticket);
    for (size_t i = 0; i < count; i++)
        bytes += drain_chunk(&pool[order[i]]);
    return bytes;
}
