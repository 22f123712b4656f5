#include "store/writer.h"

#include "store/clock.h"
#include "store/encode.h"
#include "store/message.h"
#include "store/pause.h"
#include "store/queue.h"
#include "store/worker.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define IDLE_POLL (20 * GP_MS)
#define BUSY_POLL GP_MS
#define FRAME_PERIOD (500 * GP_MS)

/* A worker process may end by _exit at any moment, so its frames are written promptly. Each repeats
 * the state and the names, so that goes on only while the trace grows by under so many bytes a
 * millisecond, after so many at once. */
#define PROMPT_POLL (5 * GP_MS)
#define PROMPT_FRAME_PERIOD (15 * GP_MS)
enum { PROMPT_RATE = 200, PROMPT_BURST = 1 << 20 };

enum { BUSY_BYTES = 128 << 10, FRAME_ROWS = 49152, FRAME_TEXT = 4 << 20, LOOK_AROUND = 10 };

static struct {
    /* The host reads this at every call, so it has a cache line to itself. */
    atomic_bool running;
    char apart[63];

    struct gp_worker worker;
    struct gp_ring ring;
    struct gp_encoder encoder;
    struct gp_frame frames[2], *frame;
    struct gp_status status;
    struct gp_writer_hooks hooks;
    struct gp_errand flush;
    atomic_bool snapshot_is_wanted;
    _Atomic uint64_t flushed_frames;
    size_t max_rows, max_text, carried_text;
    bool changed, is_worker;
    atomic_bool prompt;
    uint64_t paid_until; /* when the bytes written so far will have been earned */
} writer;

static size_t at_most(size_t value, size_t limit)
{
    return value < limit ? value : limit;
}

static void pay_for_frame(uint64_t now)
{
    uint64_t burst = PROMPT_BURST / PROMPT_RATE * GP_MS;
    uint64_t until = (writer.paid_until > now ? writer.paid_until : now) +
                     writer.encoder.packed.size * GP_MS / PROMPT_RATE;
    writer.paid_until = until < now + 2 * burst ? until : now + 2 * burst;
    writer.prompt = writer.is_worker && until < now + burst;
}

static void write_frame(void)
{
    struct gp_frame *frame = writer.frame;
    struct gp_status *status = &writer.status;
    struct gp_pause pause;
    while (gp_pause_take(&pause.start, &pause.end, false))
        gp_frame_add(frame, GP_KIND_pause, &pause);
    if (gp_pause_take(&pause.start, &pause.end, true))
        gp_frame_add(frame, GP_KIND_pause, &pause);
    writer.hooks.closing(frame);
    status->closed = gp_now();
    status->prompt = writer.prompt;
    status->lost_by_cupti = gp_losses.by_cupti;
    status->lost_in_queue = gp_losses.in_queue;
    status->lost_in_tables = gp_losses.in_tables;
    status->lost_on_disk = gp_losses.on_disk;
    gp_frame_add(frame, GP_KIND_status, status);
    uint64_t first = frame->first && frame->first < status->opened ? frame->first : status->opened;
    uint64_t last = frame->last > status->closed ? frame->last : status->closed;
    status->opened = status->closed;

    uint64_t restarts = writer.ring.restarts;
    int error = gp_encode_frame(&writer.encoder, frame)
                    ? gp_ring_append(&writer.ring, &writer.encoder, first, last)
                    : -ENOMEM;
    pay_for_frame(status->closed);
    if (!restarts && writer.ring.restarts)
        gp_post_notice("file", true,
                       "the trace was deleted or emptied while the program ran. It was restarted "
                       "at %s, and the earlier part is lost.",
                       writer.ring.path);
    if (error == -EMSGSIZE || error == -ENOMEM) {
        gp_losses.on_disk += frame->added;
    } else if (error) {
        writer.running = false;
        gp_ring_note_error(&writer.ring, -error);
        gp_message("cannot write %s: %s. Recording has stopped; what was written can be read.",
                   writer.ring.path, strerror(-error));
    }
}

static void next_frame(void)
{
    if (writer.running)
        write_frame();
    struct gp_frame *previous = writer.frame;
    writer.frame = &writer.frames[previous == &writer.frames[0]];
    gp_frame_follow(writer.frame, previous);
    writer.hooks.restate(writer.frame, previous);
    writer.frame->added = 0;
    writer.carried_text = writer.frame->texts.content.size;
    writer.changed = false;
}

struct gp_frame *gp_writer_frame(void)
{
    if (writer.frame->added >= writer.max_rows ||
        writer.frame->texts.content.size - writer.carried_text >= writer.max_text)
        next_frame();
    writer.changed = true;
    atomic_store_explicit(&writer.worker.advanced, true, memory_order_relaxed);
    return writer.frame;
}

static void mark_loss(const struct gp_loss *loss)
{
    gp_frame_add(gp_writer_frame(), GP_KIND_loss, loss);
}

/* Returns the bytes that it took from the queue. */
static size_t gather(void)
{
    size_t drained = gp_queue_drain(mark_loss);
    for (struct gp_pause pause; gp_pause_take(&pause.start, &pause.end, false);)
        gp_frame_add(gp_writer_frame(), GP_KIND_pause, &pause);
    writer.hooks.gathered();
    return drained;
}

static void flush(uint64_t ticket)
{
    writer.status.snapshot = atomic_exchange(&writer.snapshot_is_wanted, false);
    next_frame();
    writer.flushed_frames = writer.running ? writer.ring.number : 0;
    /* Another frame must follow, or a kill would leave the trace itself looking whole. */
    if (writer.status.snapshot) {
        writer.status.snapshot = 0;
        next_frame();
    }
    writer.flush.done = ticket;
}

static void run(void)
{
    for (size_t drained = 0, idle_polls = 0;
         gp_worker_sleep(&writer.worker, drained > BUSY_BYTES ? BUSY_POLL
                                         : writer.prompt      ? PROMPT_POLL
                                                              : IDLE_POLL);) {
        writer.status.clock_steps = gp_clock_check();
        uint64_t ticket = writer.flush.asked;
        drained = gather();
        if (ticket != writer.flush.done)
            flush(ticket);
        /* The first frame goes out at once, so that even an early kill leaves a trace. */
        if (writer.changed &&
            (!writer.ring.number || gp_now() - writer.status.opened >=
                                        (writer.prompt ? PROMPT_FRAME_PERIOD : FRAME_PERIOD)))
            next_frame();
        if (!drained && ++idle_polls % LOOK_AROUND == 0 && gp_worker_is_last(&writer.worker))
            break;
    }
    gather();
    /* A file that is found deleted only now still gets its notice, in a frame of its own. */
    if (!gp_ring_is_intact(&writer.ring)) {
        next_frame();
        gather();
    }
    writer.status.clean_end = 1;
    if (writer.running)
        write_frame();
    writer.running = false;
    gp_ring_close(&writer.ring);
}

int gp_writer_start(const struct gp_ring *ring, struct gp_writer_hooks hooks, uint64_t time,
                    bool is_worker)
{
    writer.ring = *ring;
    writer.hooks = hooks;
    writer.prompt = writer.is_worker = is_worker;
    writer.frame = &writer.frames[0];
    /* A small ring needs small frames, or one wrap would take most of what it holds. */
    writer.max_rows = at_most(ring->capacity / 128, FRAME_ROWS);
    writer.max_text = at_most(ring->capacity / 8, FRAME_TEXT);
    writer.status.started = writer.status.opened = time;
    writer.running = true;
    int error = gp_worker_start(&writer.worker, "gpuprobe-write", run);
    if (error)
        writer.running = false;
    return error;
}

uint64_t gp_writer_flush(bool snapshot, uint64_t deadline)
{
    if (snapshot)
        writer.snapshot_is_wanted = true;
    return gp_worker_await(&writer.worker, &writer.flush, deadline) ? writer.flushed_frames : 0;
}

void gp_writer_stop(uint64_t deadline)
{
    if (!gp_worker_stop(&writer.worker, deadline))
        gp_message("gave up waiting for the disk; %s lacks its last part.", writer.ring.path);
}

void gp_writer_forget(void)
{
    if (writer.ring.path)
        gp_ring_abandon(&writer.ring);
    /* The buffers may have been half way through a realloc, so they are left where they lie. */
    memset(&writer, 0, sizeof writer);
}

void gp_writer_wake(void)
{
    gp_worker_wake(&writer.worker);
}

bool gp_writer_is_prompt(void)
{
    return writer.prompt;
}

bool gp_writer_running(void)
{
    return atomic_load_explicit(&writer.running, memory_order_relaxed);
}

/* A posted record: its kind, its fields with each text's length in place, then the texts. */
static void receive_post(const void *message, uint32_t thread)
{
    (void)thread;
    const uint64_t *words = message;
    enum gp_kind kind = (enum gp_kind)words[0];
    const struct gp_schema *schema = &gp_schemas[kind];
    const char *text = (const char *)(words + 1 + schema->count);
    struct gp_frame *frame = gp_writer_frame();
    uint64_t row[GP_MAX_FIELDS];
    for (unsigned i = 0; i < schema->count; i++) {
        row[i] = words[1 + i];
        if (schema->fields[i].coding == GP_TEXT) {
            row[i] = gp_frame_bytes(frame, text, row[i]);
            text += words[1 + i];
        }
    }
    gp_frame_add(frame, kind, row);
}

void gp_post(enum gp_kind kind, const void *record)
{
    if (!gp_writer_running())
        return;
    const struct gp_schema *schema = &gp_schemas[kind];
    const char *texts[GP_MAX_FIELDS] = {0};
    uint64_t head[1 + GP_MAX_FIELDS] = {kind};
    size_t head_size = (1 + schema->count) * sizeof *head, size = head_size;
    memcpy(head + 1, record, schema->count * sizeof *head);
    for (unsigned i = 0; i < schema->count; i++) {
        if (schema->fields[i].coding == GP_TEXT && head[1 + i]) {
            texts[i] = (const char *)(uintptr_t)head[1 + i];
            size += head[1 + i] = strnlen(texts[i], GP_MESSAGE_MAX - size);
        }
    }
    char *message = gp_queue_reserve(receive_post, size);
    if (!message)
        return;
    char *out = mempcpy(message, head, head_size);
    for (unsigned i = 0; i < schema->count; i++)
        if (texts[i])
            out = mempcpy(out, texts[i], head[1 + i]);
    gp_queue_commit(message);
}

void gp_post_meta(const char *key, const char *format, ...)
{
    char value[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    gp_post(GP_KIND_meta, &(struct gp_meta){GP_POSTED(key), GP_POSTED(value)});
}

void gp_post_notice(const char *topic, bool tell, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    gp_post(GP_KIND_notice, &(struct gp_notice){GP_POSTED(topic), GP_POSTED(text)});
    if (tell)
        gp_message("%s", text);
}
