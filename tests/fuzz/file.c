/* Files of any kind. Their seeds decide which parser is fuzzed: the ring, JSON or SQLite. */
#include "whole.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes files[MOST_RANKS];
    read_whole(files, split_into_ranks(data, size, files), size);
    return 0;
}
