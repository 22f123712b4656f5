/* Offsets into CPython's structs, for release builds with the GIL on 64-bit machines. */
#ifndef GP_PYTHON_LAYOUT_H
#define GP_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

struct gp_python_layout {
    int minor;
    int current, indirect;               /* in the thread state; then in the C frame, or -1 */
    int previous, code, position, owner; /* in a frame; `owner` is 0 where there is none */
    int file, function, instructions;    /* in a code object; `instructions` is 0 before 3.11 */
    int ascii_data, compact_data;        /* in a str */
    int thread;                          /* in the thread state: its pthread_t */
    int locals;                          /* in a frame */
    int first_line, line_table;          /* in a code object */
};

/* These are the same in every version. */
enum {
    GP_PYTHON_TYPE = 8,       /* in any object */
    GP_PYTHON_LENGTH = 16,    /* in a str or a bytes */
    GP_PYTHON_STR_STATE = 32, /* holds the next two, and the width from bit 2 */
    GP_PYTHON_COMPACT = 1 << 5,
    GP_PYTHON_ASCII = 1 << 6,
    GP_PYTHON_BYTES_DATA = 32,
    GP_PYTHON_TYPE_NAME = 24,
    GP_PYTHON_BASE_TYPE = 256,
    GP_PYTHON_REFERENT = 16,     /* in a weak reference */
    GP_PYTHON_FIRST_C_OWNER = 3, /* frames with this owner or a later one run no Python code */
    GP_PYTHON_TAGS = 3,          /* from 3.14, the low bits of a frame's references */
    GP_PYTHON_MAX_WALK = 512,
};

/* From 3.13, an optimised call of a class puts a frame of Python's own under __init__. Its code has
 * one string for both its file and its function. */
static inline bool gp_python_is_shim(uintptr_t file, uintptr_t function)
{
    return file == function;
}

/* Any thread: NULL until gp_python_probe() has found a Python that is known. */
const struct gp_python_layout *gp_python_layout(void);

/* After that: the type of code objects. */
const void *gp_python_code_type(void);

/* Any thread: its own state. NULL if it has none, or if Python has begun to shut down. */
const void *gp_python_thread_state(void);

#endif
