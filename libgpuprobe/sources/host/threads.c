#include "sources/host/threads.h"

#include "settings.h"
#include "sources/budget.h"
#include "store/clock.h"
#include "store/pause.h"
#include "store/worker.h"
#include "store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD GP_MS
#define PAUSED_PERIOD (10 * GP_MS)
#define RESTATE_PERIOD GP_SECOND

enum { FEEDERS = 32, NAME_SLOTS = 512, RENAME_EVERY = 1 << 16 };

static struct gp_worker worker;
static _Atomic uint32_t feeders[FEEDERS];
static struct {
    uint32_t thread, uses;
} named[NAME_SLOTS];

/* clang-format off */
static const struct {
    long number;
    const char *name;
} waits[] = {
    {SYS_futex, "futex"}, {SYS_read, "read"}, {SYS_pread64, "read"}, {SYS_readv, "read"},
    {SYS_write, "write"}, {SYS_pwrite64, "write"}, {SYS_writev, "write"}, {SYS_fsync, "write"},
    {SYS_fdatasync, "write"}, {SYS_ppoll, "poll"}, {SYS_pselect6, "poll"},
    {SYS_epoll_pwait, "poll"}, {SYS_nanosleep, "sleep"}, {SYS_clock_nanosleep, "sleep"},
    {SYS_recvfrom, "receive"}, {SYS_recvmsg, "receive"}, {SYS_sendto, "send"},
    {SYS_sendmsg, "send"}, {SYS_connect, "connect"}, {SYS_ioctl, "ioctl"}, {SYS_openat, "open"},
    {SYS_wait4, "wait"}, {SYS_waitid, "wait"}, {SYS_mmap, "mmap"}, {SYS_munmap, "mmap"},
    {-1, "page fault"},
#ifdef SYS_poll
    {SYS_poll, "poll"}, {SYS_select, "poll"}, {SYS_epoll_wait, "poll"},
#endif
};
/* clang-format on */

/* The file is opened each time: a descriptor that we kept could be closed under us. */
static bool read_task_file(uint32_t thread, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%u/%s", thread, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, size - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    text[strcspn(text, "\n")] = '\0';
    return length > 0;
}

void gp_threads_name(struct gp_frame *frame, uint32_t thread)
{
    __typeof__(*named) *slot = &named[thread % NAME_SLOTS];
    if (slot->thread == thread && ++slot->uses % RENAME_EVERY)
        return;
    slot->thread = thread;
    char name[32];
    if (read_task_file(thread, "comm", name, sizeof name))
        gp_frame_add(frame, GP_KIND_name,
                     &(struct gp_name){GP_THREAD_BY_OS, thread, 0, gp_frame_text(frame, name)});
}

void gp_threads_feeding(void)
{
    static _Thread_local bool known;
    if (known)
        return;
    known = true;
    uint32_t thread = (uint32_t)syscall(SYS_gettid);
    for (int i = 0; i < FEEDERS; i++)
        if (atomic_compare_exchange_strong(&feeders[i], &(uint32_t){0}, thread))
            return;
    static atomic_bool said;
    if (gp_settings.threads && !atomic_exchange(&said, true))
        gp_post_notice(
            "threads", false,
            "over %d threads make CUDA calls, and the states of the rest are not sampled.",
            FEEDERS);
}

/* NULL once the thread is gone. */
static const char *state_of(uint32_t thread)
{
    char text[32];
    if (!read_task_file(thread, "syscall", text, sizeof text))
        return NULL;
    if (*text == 'r')
        return "running";
    long number = strtol(text, NULL, 10);
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++)
        if (waits[i].number == number)
            return waits[i].name;
    return "other call";
}

/* With an empty table of descriptors to itself, this thread's thousand opens a second can neither
 * take a number that the host counts on nor close one that it has reused. Linux 5.9 and later. */
static void leave_the_hosts_descriptors(void)
{
    enum { CLOSE_RANGE = 436, UNSHARE = 2 }; /* the same on every architecture, and new to glibc */
    syscall(CLOSE_RANGE, 0u, ~0u, UNSHARE);
}

/* Each thread costs about 5 µs a look, so with more of them the looks are further apart. */
static uint64_t period_for(unsigned threads)
{
    if (gp_paused())
        return PAUSED_PERIOD;
    return PERIOD * (1 + threads / 4) * (gp_budget_allows(GP_FOR_SAMPLERS) ? 1 : 2);
}

static void run(void)
{
    leave_the_hosts_descriptors();
    if (!state_of((uint32_t)syscall(SYS_gettid))) {
        gp_post_notice("threads", false,
                       "thread states are not sampled: /proc/self/task/*/syscall "
                       "cannot be read (%s).",
                       strerror(errno));
        return;
    }
    const char *states[FEEDERS] = {0};
    uint64_t stated[FEEDERS] = {0};
    for (unsigned count = 0; gp_worker_sleep(&worker, period_for(count)) && gp_writer_running();) {
        count = 0;
        for (int i = 0; i < FEEDERS; i++) {
            uint32_t thread = feeders[i];
            bool paused = gp_paused();
            if (!thread || (paused && !states[i]))
                continue;
            count++;
            const char *state = paused ? NULL : state_of(thread);
            uint64_t now = gp_now();
            if (state != states[i] || now - stated[i] > RESTATE_PERIOD) {
                gp_post(GP_KIND_thread_state,
                        &(struct gp_thread_state){now, thread, GP_POSTED(state)});
                states[i] = state;
                stated[i] = now;
            }
            if (!state && !paused && (errno == ENOENT || errno == ESRCH))
                feeders[i] = 0;
        }
    }
}

void gp_threads_start(void)
{
    if (gp_settings.threads && !worker.run)
        gp_worker_start(&worker, "gpuprobe-watch", run);
}

void gp_threads_stop(uint64_t deadline)
{
    gp_worker_stop(&worker, deadline);
}

void gp_threads_forget(void)
{
    worker.started = false;
    memset(named, 0, sizeof named);
}
