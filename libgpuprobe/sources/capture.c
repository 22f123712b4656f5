#include "sources/capture.h"

#include "settings.h"
#include "sources/cupti/tracer.h"
#include "store/lock.h"
#include "store/pause.h"
#include "store/worker.h"
#include "store/writer.h"

#include <errno.h>

#define PATIENCE (2500 * GP_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool (*follower)(bool on);

void gp_capture_begin(uint64_t time)
{
    if (gp_settings.delay || *gp_settings.range || gp_settings.capture == GP_CAPTURE_PAUSED ||
        gp_settings.capture == GP_CAPTURE_PROFILER)
        gp_pause_switch(time);
}

int gp_capture_set(bool on)
{
    if (!gp_writer_running())
        return -ENODEV;
    int saved_errno = errno, cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    int error = gp_mutex_within(&lock, PATIENCE) ? 0 : -ETIMEDOUT;
    bool locked = !error;
    if (locked && on == gp_paused() && !(error = gp_pause_has_room() ? 0 : -EAGAIN)) {
        /* The switching itself is slow, and lies inside the pause. */
        if (!on)
            gp_pause_switch(gp_now());
        if (follower && !follower(on))
            error = -ENODEV;
        else if (on)
            gp_pause_switch(gp_now());
    }
    if (locked)
        pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
    return error;
}

void gp_capture_attach(bool (*follow)(bool on))
{
    if (!gp_mutex_within(&lock, PATIENCE))
        return;
    follower = follow;
    if (!gp_paused())
        follow(true);
    pthread_mutex_unlock(&lock);
}

int gp_capture_flush(bool force, uint64_t *frames)
{
    if (!gp_writer_running())
        return -ENODEV;
    int saved_errno = errno;
    bool flushed = gp_tracer_flush(force, gp_now() + PATIENCE);
    *frames = gp_writer_flush(true, gp_now() + PATIENCE);
    errno = saved_errno;
    return flushed && *frames ? 0 : -ETIMEDOUT;
}

void gp_capture_forget(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    follower = NULL;
    gp_pause_forget();
}
