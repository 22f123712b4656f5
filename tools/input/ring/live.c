#include "input/ring/live.h"

#include "base/error.h"
#include "base/units.h"
#include "input/ring/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool copy_span(int fd, uint64_t from, size_t size, const struct gp_label *label, FILE *out)
{
    char *bytes = gp_allocate(size, 1);
    struct gp_label now;
    /* The label is read again afterwards, in case the writer has overtaken us. */
    bool whole = pread(fd, bytes, size, (off_t)from) == (ssize_t)size &&
                 (!label || (pread(fd, &now, sizeof now, (off_t)from) == sizeof now &&
                             !memcmp(&now, label, sizeof now)));
    if (whole)
        fwrite(bytes, 1, size, out);
    free(bytes);
    return whole;
}

/* One that is held may be gone from the file. */
static bool copy_frame(int fd, const struct gp_frame_place *place, FILE *out)
{
    if (place->held) {
        fwrite(&place->label, sizeof place->label, 1, out);
        for (size_t at = sizeof place->label;
             at < sizeof place->label.skip + place->label.skip.length; at++)
            fputc(0, out);
        fwrite(place->held, 1, place->label.packed, out);
        return true;
    }
    return copy_span(fd, place->offset - sizeof place->label.skip - place->label.skip.length,
                     gp_label_extent(&place->label), &place->label, out);
}

bool gp_ring_copy(const struct gp_input *input, uint64_t frames, FILE *out)
{
    const struct gp_ring_input *ring = input->state;
    int fd = open(input->path, O_RDONLY | O_CLOEXEC);
    bool ok = fd >= 0 && copy_span(fd, 0, ring->start, NULL, out), any = false;
    GP_EACH (place, ring->places)
        if (ok && place->label.number < frames)
            any |= copy_frame(fd, place, out);
    if (!any)
        gp_error("%s: %s.", input->path,
                 ok ? "the ring was overwritten before it could be copied" : strerror(errno));
    if (fd >= 0)
        close(fd);
    return any;
}

uint64_t gp_ring_frame_at(const struct gp_input *input, uint64_t time)
{
    const struct gp_ring_input *ring = input->state;
    uint64_t next = 0;
    GP_EACH (place, ring->places) {
        if (place->label.last >= time)
            return place->label.number;
        next = place->label.number + 1;
    }
    return next;
}

void gp_ring_begin_marked_copy(const struct gp_input *input, const struct gp_slow_mark *mark,
                               FILE *out)
{
    const struct gp_ring_input *ring = input->state;
    struct gp_slow_mark framed = *mark;
    framed.skip = (struct gp_skippable){GP_MAGIC_GAP, sizeof framed - sizeof framed.skip};
    memcpy(framed.signature, GP_SLOW_SIGNATURE, sizeof framed.signature);
    int fd = open(input->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    if (copy_span(fd, 0, ring->start, NULL, out))
        fwrite(&framed, sizeof framed, 1, out);
    close(fd);
}

/* A frame that is overwritten first leaves a hole in the numbers, which a reader reports. */
bool gp_ring_copy_more(const struct gp_input *input, uint64_t *next, uint64_t until, FILE *out)
{
    const struct gp_ring_input *ring = input->state;
    int fd = open(input->path, O_RDONLY | O_CLOEXEC);
    bool is_whole = false;
    GP_EACH (place, ring->places) {
        if (fd < 0 || place->label.number < *next)
            continue;
        copy_frame(fd, place, out);
        *next = place->label.number + 1;
        if ((is_whole = place->label.last >= until))
            break;
    }
    if (fd >= 0)
        close(fd);
    return is_whole;
}

bool gp_ring_is_being_written(const char *path)
{
    struct flock lock = {.l_type = F_RDLCK};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool locked = fd >= 0 && !fcntl(fd, F_GETLK, &lock) && lock.l_type != F_UNLCK;
    if (fd >= 0)
        close(fd);
    return locked;
}

void gp_ring_hold_oldest(struct gp_input *input, uint64_t bytes)
{
    struct gp_ring_input *ring = input->state;
    gp_frame_places *places = &ring->places;
    int fd = gp_ring_is_being_written(input->path) ? open(input->path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    size_t gone = 0;
    for (size_t i = 0; i < places->count && bytes; i++) {
        struct gp_frame_place *place = &places->items[i];
        if (place->held || (place->held = gp_frame_fetch(fd, place)))
            bytes -= GP_MIN(bytes, place->label.packed);
        else
            gone = i + 1;
    }
    close(fd);
    if (!gone)
        return;
    /* The writer has overtaken us since the file was opened, so the trace begins later. */
    for (size_t i = 0; i < gone; i++)
        free(places->items[i].held);
    GP_DROP_FIRST(*places, gone);
    if (places->count)
        places->items[0].follows_hole = true;
    gp_ring_find_times(input);
}

struct first_frame {
    struct gp_catalog *catalog;
    struct gp_recording_id *id;
};

static void take_state(void *context, enum gp_kind kind, const void *record)
{
    const struct first_frame *frame = context;
    const struct gp_meta *meta = record;
    if (kind == GP_KIND_status)
        frame->id->started = ((const struct gp_status *)record)->started;
    else if (kind == GP_KIND_meta && !strcmp(gp_catalog_text(frame->catalog, meta->key), "rank"))
        gp_parse_count(gp_catalog_text(frame->catalog, meta->value), &frame->id->rank);
}

static const struct gp_recording_id *recording_of(struct gp_input *input)
{
    struct gp_ring_input *ring = input->state;
    if (!ring->recording.started) {
        struct first_frame frame = {gp_catalog_new(), &ring->recording};
        input->to = 1;
        input->format->read(input, frame.catalog, GP_KIND_BIT(status) | GP_KIND_BIT(meta),
                            take_state, &frame);
        input->to = 0;
        gp_catalog_free(frame.catalog);
    }
    return &ring->recording;
}

bool gp_ring_same_recording(struct gp_input *a, struct gp_input *b)
{
    if (a->pid != b->pid || strcmp(a->run, b->run) != 0)
        return false;
    const struct gp_recording_id *x = recording_of(a), *y = recording_of(b);
    return x->started && x->started == y->started && x->rank == y->rank;
}
