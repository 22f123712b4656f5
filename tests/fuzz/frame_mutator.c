/* Changes a number in a column of a frame, and keeps the frame sound. A change of bytes seldom
 * makes a number longer, since the column's size would have to change too. It reads format
 * version 1. */
#include "whole.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 10 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static uint64_t take(struct bytes *in)
{
    uint64_t value = 0, byte = 0x80;
    for (unsigned shift = 0; in->size && byte & 0x80 && shift < 64; shift += 7, in->size--)
        value |= ((byte = *in->data++) & 0x7f) << shift;
    return value;
}

static struct bytes take_bytes(struct bytes *in, uint64_t size)
{
    struct bytes taken = {in->data, size < in->size ? size : in->size};
    *in = (struct bytes){in->data + taken.size, in->size - taken.size};
    return taken;
}

static size_t put(uint8_t *to, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        to[size++] = (uint8_t)value | 0x80;
    to[size] = (uint8_t)value;
    return size + 1;
}

struct column {
    const uint8_t *start; /* of its size, which comes first */
    struct bytes numbers;
    uint64_t rows;
};

/* Each is as likely as any other, so a rare kind of record is changed as often as a kernel. */
static struct column choose_column(struct bytes in, unsigned *seed)
{
    uint64_t text_bytes = 0;
    for (uint64_t texts = take(&in); texts && in.size; texts--)
        text_bytes += take(&in);
    take_bytes(&in, text_bytes);
    struct column chosen = {0};
    for (int met = 0; in.size;) {
        take(&in); /* the kind */
        uint64_t rows = take(&in);
        for (uint64_t fields = take(&in); fields && in.size; fields--) {
            struct column column = {in.data, .rows = rows};
            column.numbers = take_bytes(&in, take(&in));
            chosen = column.numbers.size && rand_r(seed) % ++met == 0 ? column : chosen;
        }
    }
    return chosen;
}

static uint64_t changed(uint64_t value, unsigned *seed)
{
    uint64_t power = UINT64_C(1) << rand_r(seed) % 64,
             choices[] = {0, value + 1, value - 1, value * 4, value / 4, power, power - 1, -power};
    return choices[(size_t)rand_r(seed) % (sizeof choices / sizeof *choices)];
}

/* Changes one row, or all that have its number. Returns the size of what it wrote. */
static size_t rewrite(uint8_t *to, struct column column, unsigned *seed)
{
    uint64_t row = (uint64_t)rand_r(seed) % column.rows, old = 0;
    struct bytes in = column.numbers;
    for (uint64_t i = 0; i <= row && in.size; i++)
        old = take(&in);
    uint64_t new = changed(old, seed);
    int all = rand_r(seed) % 2;
    size_t size = 0;
    for (uint64_t i = 0; column.numbers.size; i++) {
        uint64_t value = take(&column.numbers);
        size += put(to + size, value == old && (all || i == row) ? new : value);
    }
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    struct bytes ranks[MOST_RANKS];
    size_t count = split_into_ranks(data, size, ranks);
    struct column column = choose_column(ranks[(size_t)rand_r(&seed) % count], &seed);
    if (!column.rows || rand_r(&seed) % 4 == 0)
        return LLVMFuzzerMutate(data, size, room);
    uint8_t head[LONGEST_NUMBER], *numbers = malloc(LONGEST_NUMBER * column.numbers.size);
    size_t numbers_size = rewrite(numbers, column, &seed), head_size = put(head, numbers_size),
           before = (size_t)(column.start - data),
           after = size - (size_t)(column.numbers.data + column.numbers.size - data),
           new_size = before + head_size + numbers_size + after;
    if (new_size <= room) {
        memmove(data + new_size - after, data + size - after, after);
        memcpy(mempcpy(data + before, head, head_size), numbers, numbers_size);
    }
    free(numbers);
    return new_size <= room ? new_size : size;
}
