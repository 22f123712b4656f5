#include "sources/attribution/thread_frames.h"

#include "sources/attribution/line_tables.h"
#include "sources/host/python_layout.h"
#include "sources/host/python_sites.h"
#include "store/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* A new code object may get the address of an old one, so the copies do not stay trusted for long.
 */
#define TRUSTED GP_SECOND

enum { PAGE = 4096, PAGES = 4, CODES = 2048, CODE_HEAD = 144, STR_HEAD = 40, MAX_TABLE = 1 << 18 };

struct place {
    uintptr_t frame, code;
    int64_t position; /* in bytes from the first instruction */
};

/* What is needed of a code object. */
struct code {
    struct identity {
        uintptr_t address, file, function, table;
        int64_t first_line;
    } identity;
    struct gp_python_text file, function;
    uint8_t *table;
    size_t table_size;
};

static const struct gp_python_layout *layout;
static pid_t process;
static struct code codes[CODES];
static size_t code_count;

/* From 3.11 a thread's frames lie side by side, so one copy of a page serves many. */
static struct page {
    uintptr_t address;
    uint8_t bytes[PAGE];
} pages[PAGES];
static unsigned pages_read;

static bool copy(void *to, uintptr_t from, size_t size)
{
    return process_vm_readv(process, &(struct iovec){to, size}, 1,
                            &(struct iovec){(void *)from, size}, 1, 0) == (ssize_t)size;
}

bool gp_thread_frames_can_be_read(void)
{
    pid_t same;
    process = getpid();
    layout = gp_python_layout();
    return copy(&same, (uintptr_t)&process, sizeof same);
}

/* A field of an object. It is aligned to its size, and so lies in one page. */
static bool peek(void *to, uintptr_t object, int offset, size_t size)
{
    uintptr_t from = object + (uintptr_t)offset, address = from - from % PAGE;
    if (from % size || !address)
        return false;
    struct page *page = pages;
    while (page < pages + PAGES && page->address != address)
        page++;
    if (page == pages + PAGES) {
        page = &pages[pages_read++ % PAGES];
        page->address = copy(page->bytes, address, PAGE) ? address : 0;
    }
    memcpy(to, page->bytes + from % PAGE, size);
    return page->address;
}

static bool read_place(struct place *place, uintptr_t frame)
{
    uintptr_t instruction = 0;
    int32_t index = 0;
    *place = (struct place){frame};
    if (!peek(&place->code, frame, layout->code, sizeof place->code) ||
        !(layout->instructions ? peek(&instruction, frame, layout->position, sizeof instruction)
                               : peek(&index, frame, layout->position, sizeof index)))
        return false;
    place->code &= ~(uintptr_t)GP_PYTHON_TAGS;
    place->position = layout->instructions
                          ? (int64_t)(instruction - place->code - (uintptr_t)layout->instructions)
                          : (int64_t)index * (layout->minor == 10 ? 2 : 1);
    return true;
}

/* Innermost first. Returns 0 unless it has come to the outermost frame. */
static size_t walk(uintptr_t state, uintptr_t self, struct place *places)
{
    for (struct page *page = pages; page < pages + PAGES; page++)
        page->address = 0;
    uintptr_t owner, frame;
    if (!peek(&owner, state, layout->thread, sizeof owner) || owner != self ||
        !peek(&frame, state, layout->current, sizeof frame) ||
        (layout->indirect >= 0 && !peek(&frame, frame, layout->indirect, sizeof frame)))
        return 0;
    size_t count = 0;
    for (int steps = 0; frame && steps < GP_PYTHON_MAX_WALK; steps++) {
        uint8_t kind = 0;
        if ((layout->owner && !peek(&kind, frame, layout->owner, sizeof kind)) ||
            (kind < GP_PYTHON_FIRST_C_OWNER && !read_place(&places[count++], frame)) ||
            !peek(&frame, frame, layout->previous, sizeof frame))
            return 0;
    }
    return frame ? 0 : count;
}

static uintptr_t word_at(const uint8_t *bytes, int offset)
{
    uintptr_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

/* NULL on failure. */
static void *copy_of(uintptr_t from, size_t size)
{
    void *bytes = malloc(size + 1);
    if (bytes && copy(bytes, from, size))
        return bytes;
    free(bytes);
    return NULL;
}

static struct gp_python_text copy_text(uintptr_t string)
{
    uint8_t head[STR_HEAD];
    if (!copy(head, string, sizeof head))
        return (struct gp_python_text){0};
    unsigned state = head[GP_PYTHON_STR_STATE], width = state >> 2 & 7;
    if (!(state & GP_PYTHON_COMPACT) || (width != 1 && width != 2 && width != 4))
        return (struct gp_python_text){0};
    size_t length = word_at(head, GP_PYTHON_LENGTH);
    size_t kept = length < GP_PYTHON_MAX_NAME ? length : GP_PYTHON_MAX_NAME;
    uintptr_t data =
        string + (uintptr_t)(state & GP_PYTHON_ASCII ? layout->ascii_data : layout->compact_data);
    return (struct gp_python_text){copy_of(data + (length - kept) * width, kept * width),
                                   (uint32_t)kept, width};
}

static void copy_table(struct code *code)
{
    size_t size;
    if (copy(&size, code->identity.table + GP_PYTHON_LENGTH, sizeof size) && size <= MAX_TABLE &&
        (code->table = copy_of(code->identity.table + GP_PYTHON_BYTES_DATA, size)))
        code->table_size = size;
}

static void forget_codes(void)
{
    for (struct code *code = codes; code < codes + CODES; code++) {
        free((void *)code->file.data);
        free((void *)code->function.data);
        free(code->table);
        *code = (struct code){0};
    }
    code_count = 0;
}

/* NULL if there is no code object at that address. */
static const struct code *code_at(uintptr_t address)
{
    uint8_t head[CODE_HEAD];
    int32_t first_line;
    if (!copy(head, address, sizeof head) ||
        word_at(head, GP_PYTHON_TYPE) != (uintptr_t)gp_python_code_type())
        return NULL;
    memcpy(&first_line, head + layout->first_line, sizeof first_line);
    struct identity identity = {address, word_at(head, layout->file),
                                word_at(head, layout->function), word_at(head, layout->line_table),
                                first_line};
    size_t slot = gp_hash(&identity, sizeof identity) % CODES;
    while (codes[slot].identity.address &&
           memcmp(&codes[slot].identity, &identity, sizeof identity) != 0)
        slot = (slot + 1) % CODES;
    struct code *code = &codes[slot];
    if (!code->identity.address) {
        *code = (struct code){identity, copy_text(identity.file), copy_text(identity.function)};
        copy_table(code);
        code_count++;
    }
    return code->file.data && code->function.data ? code : NULL;
}

/* How many frames, from the outermost, are in both walks. The last may have moved on a line. */
static size_t agreed(const struct place *a, size_t a_count, const struct place *b, size_t b_count)
{
    size_t count = 0;
    while (a_count-- && b_count-- && a[a_count].frame == b[b_count].frame &&
           a[a_count].code == b[b_count].code) {
        count++;
        if (a[a_count].position != b[b_count].position)
            break;
    }
    return count;
}

size_t gp_thread_frames(uintptr_t state, uintptr_t self, struct gp_python_frame *frames,
                        size_t room)
{
    static struct place first[GP_PYTHON_MAX_WALK], second[GP_PYTHON_MAX_WALK];
    static uint64_t forgotten_at;
    uint64_t now = gp_now();
    if (code_count > CODES / 2 || now - forgotten_at > TRUSTED) {
        forget_codes();
        forgotten_at = now;
    }
    size_t depth = walk(state, self, first), count = 0;
    size_t kept = depth ? agreed(first, depth, second, walk(state, self, second)) : 0;
    for (size_t i = depth - kept; i < depth && count < room; i++) {
        const struct code *code = code_at(first[i].code);
        if (!code) {
            count = 0; /* the frames inside it cannot be trusted either */
            continue;
        }
        if (gp_python_is_shim(code->identity.file, code->identity.function))
            continue;
        struct gp_line_table table = {layout->minor, (int)code->identity.first_line, code->table,
                                      code->table_size};
        frames[count++] = (struct gp_python_frame){code->file, code->function,
                                                   gp_line_at(table, first[i].position)};
    }
    return count;
}
