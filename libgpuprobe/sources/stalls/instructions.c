/* NVIDIA does not document the encoding. These fields are as nvdisasm shows them for sm_80 to
 * sm_120, and tests/unit/test_kernel_code.c checks them on code that it compiles. */
#include "sources/stalls/instructions.h"

#include <stdbool.h>
#include <string.h>

enum { SIZE = 16, LOOK_BACK = 512, BARRIER = 0x11d, FAR_CALL = 0x143, NO_SCOREBOARD = 7 };

struct fields {
    unsigned opcode, size;
    unsigned written, read; /* the scoreboards that it holds for its result and its operands */
    unsigned waits_for;     /* scoreboards, a bit each */
};

static struct fields decode(struct gp_span code, uint64_t offset)
{
    uint64_t words[2];
    memcpy(words, code.data + offset, SIZE);
    return (struct fields){words[0] & 0x1ff, words[1] >> 9 & 7, words[1] >> 46 & 7,
                           words[1] >> 49 & 7, words[1] >> 52 & 0x3f};
}

static bool holds(struct gp_span code, uint64_t offset)
{
    return !(offset % SIZE) && offset / SIZE < code.size / SIZE;
}

struct gp_instruction gp_instruction_at(struct gp_span code, uint64_t offset)
{
    static const struct {
        unsigned opcode;
        enum gp_access access;
        bool has_size;
    } kinds[] = {
        {0x181, GP_GLOBAL_LOAD, true},    {0x186, GP_GLOBAL_STORE, true},
        {0x180, GP_GENERIC_ACCESS, true}, {0x185, GP_GENERIC_ACCESS, true},
        {0x183, GP_LOCAL_ACCESS, true},   {0x187, GP_LOCAL_ACCESS, true},
        {0x184, GP_SHARED_ACCESS, true},  {0x188, GP_SHARED_ACCESS, true},
        {0x03b, GP_SHARED_ACCESS},        {0x18c, GP_SHARED_ACCESS},
        {0x18d, GP_SHARED_ACCESS},        {0x1ae, GP_GLOBAL_LOAD},
        {0x18a, GP_ATOMIC_ACCESS},        {0x18e, GP_ATOMIC_ACCESS},
        {0x1a3, GP_ATOMIC_ACCESS},        {0x1a6, GP_ATOMIC_ACCESS},
        {0x1a8, GP_ATOMIC_ACCESS},        {0x1a9, GP_ATOMIC_ACCESS},
    };
    static const unsigned widths[8] = {1, 1, 2, 2, 4, 8, 16};
    if (!holds(code, offset))
        return (struct gp_instruction){GP_UNKNOWN_ACCESS};
    struct fields fields = decode(code, offset);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (kinds[i].opcode == fields.opcode)
            return (struct gp_instruction){kinds[i].access,
                                           kinds[i].has_size ? widths[fields.size] : 0};
    return (struct gp_instruction){GP_NO_ACCESS};
}

static bool goes_far(struct gp_instruction instruction)
{
    return instruction.access != GP_NO_ACCESS && instruction.access != GP_SHARED_ACCESS;
}

unsigned gp_instructions_widest_access(struct gp_span code)
{
    unsigned widest = 0;
    for (uint64_t offset = 0; holds(code, offset); offset += SIZE) {
        struct gp_instruction instruction = gp_instruction_at(code, offset);
        if (goes_far(instruction) ? !instruction.width : decode(code, offset).opcode == FAR_CALL)
            return 0;
        if (goes_far(instruction) && instruction.width > widest)
            widest = instruction.width;
    }
    return widest;
}

static bool holds_one_of(struct fields fields, unsigned scoreboards)
{
    return (fields.written != NO_SCOREBOARD && scoreboards >> fields.written & 1) ||
           (fields.read != NO_SCOREBOARD && scoreboards >> fields.read & 1);
}

/* It looks back in a straight line, and so does not follow a loop round to its end. */
uint64_t gp_instruction_waited_for(struct gp_span code, uint64_t offset, const char *reason)
{
    if (!offset || !holds(code, offset))
        return offset;
    if (!strcmp(reason, "barrier"))
        return decode(code, offset - SIZE).opcode == BARRIER ? offset - SIZE : offset;
    bool is_long = !strcmp(reason, "long_scoreboard");
    if (!is_long && strcmp(reason, "short_scoreboard") != 0)
        return offset;
    unsigned scoreboards = decode(code, offset).waits_for;
    for (uint64_t at = offset; scoreboards && at && offset - at < (uint64_t)LOOK_BACK * SIZE;) {
        struct fields fields = decode(code, at -= SIZE);
        if (holds_one_of(fields, scoreboards) && goes_far(gp_instruction_at(code, at)) == is_long)
            return at;
        scoreboards &= ~fields.waits_for; /* whatever set these earlier had finished by then */
    }
    return offset;
}
