/* A file of any kind. Its seeds decide which parser is fuzzed: the ring, JSON or SQLite. */
#include "whole.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_whole(data, size);
    return 0;
}
