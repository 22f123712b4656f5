#include "base/memory.h"

#include "base/exit_status.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

void gp_out_of_memory(void)
{
    fputs("gpuprobe: out of memory\n", stderr);
    _Exit(GP_EXIT_BAD_INPUT);
}

unsigned gp_hash_key(const void *key, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)key + at, GP_MIN(size - at, sizeof word));
        hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
        hash ^= hash >> 32;
    }
    return (unsigned)(hash * UINT64_C(0x9E3779B97F4A7C15) >> 32);
}

void *gp_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        gp_out_of_memory();
    return memory;
}

void *gp_allocate_unset(size_t size)
{
    void *memory = malloc(size ? size : 1);
    if (!memory)
        gp_out_of_memory();
    return memory;
}

void *gp_reserve(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        gp_out_of_memory();
    return memory;
}

void *gp_reserve_dense(size_t size)
{
    void *memory = gp_reserve(size);
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

void gp_unreserve(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}

char *gp_vformat(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        gp_out_of_memory();
    return text;
}

char *gp_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = gp_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void gp_append(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *more = gp_vformat(format, arguments), *before = *text;
    va_end(arguments);
    *text = gp_format("%s%s", before ? before : "", more);
    free(before);
    free(more);
}

void *gp_list_reach(void *any_list, size_t item_size, size_t index)
{
    GP_LIST(char) list;
    memcpy(&list, any_list, sizeof list);
    if (index >= list.capacity) {
        list.capacity = index + index / 2 + 4;
        if (!(list.items = reallocarray(list.items, list.capacity, item_size)))
            gp_out_of_memory();
    }
    if (index >= list.count) {
        memset(list.items + list.count * item_size, 0, (index + 1 - list.count) * item_size);
        list.count = index + 1;
    }
    memcpy(any_list, &list, sizeof list);
    return list.items + index * item_size;
}
