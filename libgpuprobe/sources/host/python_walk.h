/* Steps through the calling thread's own Python frames, from the innermost. python.h says why that
 * is safe. It is inline, since some walks are made for every tensor. */
#ifndef GP_PYTHON_WALK_H
#define GP_PYTHON_WALK_H

#include "sources/host/python.h"
#include "sources/host/python_layout.h"

#include <stdbool.h>

static inline const char *gp_python_pointer_at(const char *object, int offset)
{
    return *(const char *const *)(object + offset);
}

static inline const char *gp_python_reference_at(const char *frame, int offset)
{
    return (const char *)((uintptr_t)gp_python_pointer_at(frame, offset) &
                          ~(uintptr_t)GP_PYTHON_TAGS);
}

struct gp_python_walk {
    const struct gp_python_layout *layout;
    const void *code_type;
    const char *next, *frame, *code;
    int steps;
};

static inline struct gp_python_walk gp_python_begin_walk(void)
{
    const char *state = gp_python_thread_state();
    struct gp_python_walk walk = {gp_python_layout(), gp_python_code_type()};
    walk.next = state ? gp_python_pointer_at(state, walk.layout->current) : NULL;
    if (walk.next && walk.layout->indirect >= 0)
        walk.next = gp_python_pointer_at(walk.next, walk.layout->indirect);
    return walk;
}

/* Moves outwards to the next frame that runs Python code. */
static inline bool gp_python_step(struct gp_python_walk *walk)
{
    const struct gp_python_layout *layout = walk->layout;
    while (walk->next && walk->steps++ < GP_PYTHON_MAX_WALK) {
        walk->frame = walk->next;
        walk->next = gp_python_pointer_at(walk->frame, layout->previous);
        if (layout->owner && walk->frame[layout->owner] >= GP_PYTHON_FIRST_C_OWNER)
            continue;
        walk->code = gp_python_reference_at(walk->frame, layout->code);
        if (walk->code && gp_python_pointer_at(walk->code, GP_PYTHON_TYPE) == walk->code_type &&
            !gp_python_is_shim((uintptr_t)gp_python_pointer_at(walk->code, layout->file),
                               (uintptr_t)gp_python_pointer_at(walk->code, layout->function)))
            return true;
    }
    return false;
}

/* `offset` is in the code object. */
static inline struct gp_python_text gp_python_text_at(const struct gp_python_walk *walk, int offset)
{
    const char *string = gp_python_pointer_at(walk->code, offset);
    unsigned state = (unsigned char)string[GP_PYTHON_STR_STATE];
    if (!(state & GP_PYTHON_COMPACT))
        return (struct gp_python_text){"", 0, 1};
    return (struct gp_python_text){
        string + (state & GP_PYTHON_ASCII ? walk->layout->ascii_data : walk->layout->compact_data),
        (uint32_t) * (const size_t *)(string + GP_PYTHON_LENGTH), state >> 2 & 7};
}

/* In bytes from the first instruction. */
static inline int gp_python_position_of(const struct gp_python_walk *walk)
{
    const struct gp_python_layout *layout = walk->layout;
    if (layout->instructions)
        return (int)(gp_python_pointer_at(walk->frame, layout->position) -
                     (walk->code + layout->instructions));
    return *(const int *)(walk->frame + layout->position) * (layout->minor == 10 ? 2 : 1);
}

/* `ending` is ASCII. */
static inline bool gp_python_ends_with(struct gp_python_text text, const char *ending,
                                       size_t length)
{
    if (text.length < length)
        return false;
    const char *tail = (const char *)text.data + (text.length - length) * text.width;
    for (size_t i = 0; i < length; i++) {
        uint32_t point = text.width == 1   ? ((const uint8_t *)tail)[i]
                         : text.width == 2 ? ((const uint16_t *)tail)[i]
                                           : ((const uint32_t *)tail)[i];
        if (point != (uint8_t)ending[i])
            return false;
    }
    return true;
}

#endif
