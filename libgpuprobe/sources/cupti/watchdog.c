#include "sources/cupti/watchdog.h"

#include "settings.h"
#include "sources/cupti/buffers.h"
#include "sources/cupti/subscriber.h"
#include "store/clock.h"
#include "store/writer.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic uint64_t forced_at;
static atomic_bool faulted, fault_is_ready;
static struct gp_stall fault;
static _Thread_local uint64_t entered;

/* The errors that end a context. The runtime and the driver number them alike. */
static bool is_fault(uint32_t result)
{
    return result == CUDA_ERROR_ECC_UNCORRECTABLE || result == CUDA_ERROR_NVLINK_UNCORRECTABLE ||
           result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT || result == CUDA_ERROR_CONTAINED ||
           result == CUDA_ERROR_TENSOR_MEMORY_LEAK || result == CUDA_ERROR_MPS_CLIENT_TERMINATED ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

static void force(struct gp_stall stall, uint64_t since)
{
    forced_at = stall.time = gp_now();
    stall.since = since ? since : stall.time;
    gp_post(GP_KIND_stall, &stall);
    gp_subscriber_flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

/* With a deep queue, buffers come back long after they were lent but in order. So a stall is one
 * buffer staying the oldest, and not merely being old. */
void gp_watchdog_look(bool asked)
{
    static uint64_t oldest, oldest_since;
    uint64_t lent = gp_buffers_oldest_loan(forced_at), now = gp_now();
    if (lent != oldest) {
        oldest = lent;
        oldest_since = now;
    }
    if (atomic_exchange(&fault_is_ready, false))
        force(fault, lent);
    else if (asked || (lent && gp_settings.stall && now - oldest_since >= gp_settings.stall))
        force((struct gp_stall){0}, lent);
}

void gp_watchdog_enter(const struct gp_call_kind *kind)
{
    if (kind->use >= GP_CALL_BLOCKS)
        entered = gp_now();
}

bool gp_watchdog_leave(const struct gp_call_kind *kind, uint32_t correlation, uint32_t result,
                       bool recorded)
{
    if (kind->use >= GP_CALL_BLOCKS) {
        /* CUPTI's own record of a call may have been forced out unfinished. That the call returned
         * is what tells a long kernel from a hung one. */
        if (entered && entered <= forced_at && !recorded)
            gp_post(GP_KIND_call,
                    &(struct gp_call){entered, gp_now(), (uint64_t)syscall(SYS_gettid),
                                      GP_POSTED(kind->name), correlation, result});
        entered = 0;
    }
    if (!is_fault(result) || atomic_exchange(&faulted, true))
        return false;
    fault = (struct gp_stall){.error = result, GP_POSTED(kind->name), correlation};
    fault_is_ready = true;
    return true;
}

bool gp_watchdog_has_fault(void)
{
    return faulted;
}
