#include "sources/activity.h"

#include "sources/activity_records.h"
#include "store/queue.h"
#include "store/writer.h"

#include <errno.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 256 << 10, SMALLEST_BUFFER = 4 << 10, MAX_WAITING_BYTES = 32 << 20 };

struct parcel {
    uint8_t *buffer;
    size_t size, used;
};

static atomic_size_t waiting_bytes;

void CUPTIAPI gp_activity_lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    /* CUPTI before 12.9 crashes on NULL, so a host that is short of memory gets a smaller one. */
    int saved_errno = errno;
    for (*size = BUFFER_BYTES; !(*buffer = malloc(*size)) && *size > SMALLEST_BUFFER;)
        *size /= 4;
    *max_records = 0;
    errno = saved_errno;
}

static void read_parcel(const void *message, uint32_t thread)
{
    (void)thread;
    const struct parcel *parcel = message;
    CUpti_Activity *record = NULL;
    while (!gp_cupti.cuptiActivityGetNextRecord(parcel->buffer, parcel->used, &record)) {
        gp_activity_record(record);
        gp_activity_release(record);
    }
    waiting_bytes -= parcel->size;
    free(parcel->buffer);
}

void CUPTIAPI gp_activity_return(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    int saved_errno = errno;
    size_t dropped = 0;
    if (!gp_cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped))
        gp_losses.by_cupti += dropped;

    struct parcel *parcel = used && gp_writer_running() && waiting_bytes < MAX_WAITING_BYTES
                                ? gp_queue_reserve(read_parcel, sizeof *parcel)
                                : NULL;
    if (parcel) {
        *parcel = (struct parcel){buffer, size, used};
        waiting_bytes += size;
        gp_queue_commit(parcel);
    } else {
        CUpti_Activity *record = NULL;
        while (used && !gp_cupti.cuptiActivityGetNextRecord(buffer, used, &record)) {
            gp_activity_release(record);
            gp_losses.in_queue++;
        }
        free(buffer);
    }
    errno = saved_errno;
}
