/* Takes bytes through all that `gpuprobe dump` does with a file. */
#ifndef GP_FUZZ_WHOLE_H
#define GP_FUZZ_WHOLE_H

#include <stddef.h>

void read_whole(const void *data, size_t size);

#endif
