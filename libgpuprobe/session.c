#include "session.h"

#include "control.h"
#include "environment.h"
#include "output_path.h"
#include "settings.h"
#include "sources/allocations.h"
#include "sources/attribution/attribution.h"
#include "sources/budget.h"
#include "sources/capture.h"
#include "sources/cost.h"
#include "sources/counters/bursts.h"
#include "sources/counters/telemetry.h"
#include "sources/cupti/attachment.h"
#include "sources/cupti/graphs.h"
#include "sources/cupti/tracer.h"
#include "sources/host/modules.h"
#include "sources/host/stacks.h"
#include "sources/host/threads.h"
#include "sources/nvtx/names.h"
#include "sources/nvtx/ranges.h"
#include "sources/nvtx/trigger.h"
#include "sources/tensors/tensors.h"
#include "store/claim.h"
#include "store/clock.h"
#include "store/message.h"
#include "store/queue.h"
#include "store/ticks.h"
#include "store/worker.h"
#include "store/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How long each phase of the shutdown may hold up the host's exit. */
#define PHASE_DEADLINE (2 * GP_SECOND)

/* glibc's hook for thread_local destructors. exit() runs those before any atexit handler. */
/* NOLINTBEGIN(clang-diagnostic-reserved-identifier) */
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);
extern void *__dso_handle;
/* NOLINTEND(clang-diagnostic-reserved-identifier) */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool tried;
static bool configured, attached;
static pid_t owner;
static char folder[PATH_MAX], path[PATH_MAX], run[GP_RUN_ID_SIZE + 1];

/* A child of vfork or of a raw clone shares our state and runs no fork handler. */
static bool is_owner(void)
{
    return owner == getpid();
}

/* The samplers call libraries that are loaded late, and so are torn down early. */
static void stop_samplers(void)
{
    if (!is_owner())
        return;
    gp_attachment_freeze();
    uint64_t deadline = gp_now() + PHASE_DEADLINE;
    gp_attribution_stop(deadline);
    gp_counters_stop(deadline);
    gp_telemetry_stop(deadline);
}

static void stop_samplers_first(void *unused)
{
    (void)unused;
    stop_samplers();
}

static void outlive_libraries(void)
{
    atexit(stop_samplers);
}

static void finish(void)
{
    if (!is_owner())
        return;
    int saved_errno = errno;
    if (gp_writer_running())
        gp_nvtx_trigger_end();
    gp_control_stop(gp_now() + PHASE_DEADLINE);
    stop_samplers();
    gp_threads_stop(gp_now() + PHASE_DEADLINE);
    gp_tracer_stop(gp_now() + PHASE_DEADLINE);
    gp_tensors_finish();
    gp_writer_stop(gp_now() + PHASE_DEADLINE);
    errno = saved_errno;
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
    gp_nvtx_names_lock();
    gp_modules_lock();
}

static void after_fork(void)
{
    gp_modules_unlock();
    gp_nvtx_names_unlock();
    pthread_mutex_unlock(&lock);
}

/* The child has none of our threads. Its own first use of NVTX or CUDA starts its own trace. */
static void in_child(void)
{
    gp_workers_forget();
    gp_writer_forget();
    gp_control_forget();
    gp_capture_forget();
    gp_allocations_forget();
    gp_nvtx_trigger_forget();
    gp_stacks_renew(true);
    gp_tracer_forget();
    gp_counters_forget();
    gp_telemetry_forget();
    gp_threads_forget();
    gp_attribution_forget();
    gp_tensors_forget();
    gp_nvtx_ranges_forget();
    tried = false;
    after_fork();
}

void gp_session_prepare(void)
{
    if (!getcwd(folder, sizeof folder))
        snprintf(folder, sizeof folder, "/proc/self/cwd");
    if (syscall(SYS_gettid) == getpid())
        __cxa_thread_atexit_impl(stop_samplers_first, NULL, &__dso_handle);
    pthread_atfork(before_fork, after_fork, in_child);
}

static void configure(void)
{
    gp_settings_read();
    const char *inherited = getenv(GP_RUN_VARIABLE);
    if (inherited && *inherited)
        snprintf(run, sizeof run, "%s", inherited);
    else
        snprintf(run, sizeof run, "%" PRIx64 "-%d", gp_now(), (int)getpid());
    gp_environment_offer(GP_RUN_VARIABLE, run);
    configured = true;
}

static void restate(struct gp_frame *frame, const struct gp_frame *previous)
{
    gp_nvtx_ranges_restate(frame, previous);
    gp_allocations_restate(frame);
    gp_stacks_renew(false);
}

static void gathered(void)
{
    gp_nvtx_ranges_catch_up();
    gp_graphs_record_taken();
    gp_tensors_record();
    gp_budget_earn();
}

static int open_trace(void)
{
    struct gp_launch_rank rank = gp_launcher_rank();
    int error = gp_output_path(path, gp_settings.output, folder, rank);
    if (error || (error = gp_queue_open()))
        return error;
    size_t first_choice = strlen(path);
    int fd = gp_claim_path(path, run, gp_settings.keep);
    if (fd < 0)
        return fd;
    /* A process that finds the file taken is a child or a sibling of the one that has it. */
    bool is_worker = strlen(path) != first_choice || gp_process_is_forked();
    struct gp_writer_hooks hooks = {restate, gathered, gp_cost_record};
    struct gp_ring ring;
    uint64_t now = gp_now();
    gp_capture_begin(now);
    if ((error = gp_ring_open(&ring, fd, path, gp_settings.ring_size, run)) ||
        (error = gp_writer_start(&ring, hooks, now, is_worker))) {
        close(fd);
        unlink(path);
        return error;
    }
    gp_metadata_record(rank);
    gp_control_start();
    return 0;
}

bool gp_session_start(void)
{
    if (tried)
        return gp_writer_running();
    int saved_errno = errno, cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_mutex_lock(&lock);
    if (!tried) {
        gp_clock_start();
        gp_ticks_start();
        if (!configured)
            configure();
        int error = open_trace();
        if (error) {
            gp_message("cannot write %s: %s. This run is not recorded; set GPUPROBE_OUTPUT to a "
                       "file that can be written.",
                       path, error == -ESPIPE ? "it is not a regular file" : strerror(-error));
        } else {
            owner = getpid();
            atexit(finish);
        }
        tried = true;
    }
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
    return gp_writer_running();
}

static void start_samplers(uint64_t deadline)
{
    gp_threads_start();
    gp_attribution_start(outlive_libraries);
    gp_telemetry_start(outlive_libraries, 0);
    gp_counters_start(outlive_libraries, deadline);
    gp_telemetry_start(outlive_libraries, deadline);
}

/* Again, so that it runs before the exit handlers that CUPTI has just added. */
static void outlive_cupti(void)
{
    atexit(finish);
}

void gp_session_attach_cuda(void)
{
    if (!gp_session_start() || __atomic_exchange_n(&attached, true, __ATOMIC_SEQ_CST))
        return;
    int saved_errno = errno;
    gp_stacks_start();
    gp_tracer_start(start_samplers, outlive_cupti);
    outlive_cupti();
    errno = saved_errno;
}
