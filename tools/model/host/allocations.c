#include "model/host/allocations.h"

#include "model/gpu/gpu_time.h"

/* No GPU has this much, so the record is damaged. */
#define TOO_LARGE (UINT64_C(1) << 42)

struct gp_block {
    uint64_t address, bytes;
    const struct gp_node *holder;
    UT_hash_handle hh;
};

static void release(struct gp_gpu_tracker *gpu, struct gp_allocation_event *event)
{
    const struct gp_allocation *record = event->record;
    struct gp_block *block;
    HASH_FIND(hh, gpu->blocks, &record->address, sizeof record->address, block);
    /* What was allocated before the trace begins is one block, at address 0. */
    if (!block && record->release)
        HASH_FIND(hh, gpu->blocks, &(uint64_t){0}, sizeof record->address, block);
    if (!block)
        return;
    uint64_t bytes =
        block->address == record->address ? block->bytes : GP_MIN(record->bytes, block->bytes);
    gpu->live_bytes -= bytes;
    block->bytes -= bytes;
    event->freed = (struct gp_memory_change){block->holder, bytes, !block->bytes};
    if (!block->bytes) {
        HASH_DEL(gpu->blocks, block);
        free(block);
    }
}

static void acquire(struct gp_tracker *tracker, struct gp_gpu_tracker *gpu,
                    struct gp_allocation_event *event)
{
    if (HASH_COUNT(gpu->blocks) == GP_MAX_MEMORY_BLOCKS) {
        gp_limit_met(tracker->job->catalog, GP_LIMIT_MEMORY_BLOCKS);
        return;
    }
    const struct gp_allocation *record = event->record;
    const struct gp_launch *launch = gp_find_launch(tracker, record->correlation);
    struct gp_block *block = GP_NEW(struct gp_block);
    *block = (struct gp_block){record->address, record->bytes,
                               launch ? gp_launch_context(tracker, launch)->line : tracker->root};
    HASH_ADD(hh, gpu->blocks, address, sizeof block->address, block);
    gpu->live_bytes += record->bytes;
    event->allocated = (struct gp_memory_change){block->holder, record->bytes, true};
    event->python = launch ? launch->python : 0;
    if (launch && launch->call.thread && launch->call.type->class == GP_CALL_ALLOCATION) {
        event->caching_allocator = launch->site && launch->site->caching_allocator;
        gp_thread_of(launch)->device = record->device;
    }
}

void gp_allocations_take(struct gp_tracker *tracker, const struct gp_allocation *record)
{
    struct gp_allocation_event event = {.record = record};
    if (record->memory == GP_DEVICE_MEMORY && record->bytes < TOO_LARGE) {
        struct gp_gpu_tracker *gpu = gp_gpu_tracker_of(tracker, record->device);
        release(gpu, &event);
        if (!record->release)
            acquire(tracker, gpu, &event);
        event.gpu = gpu->gpu;
        event.live_bytes = gpu->live_bytes;
    }
    gp_emit(tracker, GP_EVENT_ALLOCATION, record->time, record->time, &event);
}

void gp_allocations_take_migration(struct gp_tracker *tracker, const struct gp_migration *record)
{
    if (gp_is_selected(tracker->job, record->start))
        gp_emit(
            tracker, GP_EVENT_MIGRATION, record->start, record->end,
            &(struct gp_migration_event){gp_process_gpu(tracker->process, record->device), record});
}

/* A failed call names no device, so it goes to the one that its thread last allocated on. */
void gp_allocations_take_failure(struct gp_tracker *tracker, const struct gp_launch *launch)
{
    gp_emit(tracker, GP_EVENT_FAILED_ALLOCATION, launch->call.start, launch->call.end,
            &(struct gp_failed_allocation_event){
                gp_process_gpu(tracker->process, gp_thread_of(launch)->device), launch->site,
                launch->bytes, tracker->counts.launches,
                strstr(gp_text(tracker->job, launch->call.type->name), "MemCreate")});
}

void gp_allocations_free(struct gp_tracker *tracker)
{
    GP_EACH (gpu, tracker->gpus)
        if (*gpu)
            GP_HASH_FREE((*gpu)->blocks);
}
