#include "sources/stalls/access_widths.h"

#include "sources/stalls/instructions.h"
#include "store/intern.h"

#include <stdatomic.h>
#include <string.h>

/* Larger cubins are libraries', and the program would wait while they are read. */
#define LARGEST_CUBIN (4 << 20)

enum { SLOTS = 1 << 15, PROBES = 8, CACHED = 1024 };

/* A slot holds the hash of a name, with the width in its lowest byte. Slots are never freed, so a
 * name that found none stays unknown. */
#define WIDTH UINT64_C(0xff)
#define UNKNOWN WIDTH
static _Atomic uint64_t slots[SLOTS];
static atomic_uint cubins_read;

static uint64_t key_of(const char *name)
{
    return (gp_hash(name, strlen(name)) | (WIDTH + 1)) & ~WIDTH;
}

static _Atomic uint64_t *slot_of(uint64_t key, unsigned probe)
{
    return &slots[((key >> 32) + probe) % SLOTS];
}

/* Several kernels can have one name, as those that Triton tunes do. The widest counts for all. */
static void keep(const char *name, struct gp_span code)
{
    unsigned width = gp_instructions_widest_access(code);
    uint64_t key = key_of(name), entry = key | (width ? width : UNKNOWN);
    for (unsigned probe = 0; probe < PROBES; probe++) {
        uint64_t held = *slot_of(key, probe);
        while (!held || (held & ~WIDTH) == key)
            if (held >= entry || atomic_compare_exchange_weak(slot_of(key, probe), &held, entry))
                return;
    }
}

void gp_access_widths_read(struct gp_span cubin)
{
    if (cubin.size <= LARGEST_CUBIN)
        gp_elf_each_section(cubin, ".text.", keep);
    cubins_read++;
}

static unsigned look_up(const char *name)
{
    uint64_t key = key_of(name);
    for (unsigned probe = 0; probe < PROBES; probe++) {
        uint64_t held = *slot_of(key, probe);
        if ((held & ~WIDTH) == key)
            return (held & WIDTH) == UNKNOWN ? 0 : (unsigned)(held & WIDTH);
    }
    return 0;
}

unsigned gp_access_width_of(const char *name)
{
    static struct answer {
        const char *name;
        unsigned cubins_read, width;
    } answers[CACHED];
    unsigned read = cubins_read;
    if (!name || !read)
        return 0;
    struct answer *answer = &answers[(uintptr_t)name / 16 % CACHED];
    if (answer->name != name || answer->cubins_read != read)
        *answer = (struct answer){name, read, look_up(name)};
    return answer->width;
}
