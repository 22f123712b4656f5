/* Takes bytes through all that `gpuprobe dump` and `gpuprobe predict` do with a job's files. */
#ifndef GP_FUZZ_WHOLE_H
#define GP_FUZZ_WHOLE_H

#include <stddef.h>
#include <stdint.h>

/* In one input, this stands between the files of a job's ranks. */
#define NEXT_RANK "NEXT RANK"
enum { MOST_RANKS = 4 };

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* Returns how many there are, which is at least one. */
size_t split_into_ranks(const uint8_t *data, size_t size, struct bytes ranks[MOST_RANKS]);

/* The `size` of the whole input chooses among the options and the outputs. */
void read_whole(const struct bytes *files, size_t count, size_t size);

#endif
