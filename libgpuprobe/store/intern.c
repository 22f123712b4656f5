#include "store/intern.h"

#include <stdlib.h>
#include <string.h>

struct entry {
    uint32_t offset, size, hash;
};

void *gp_bytes_room(struct gp_bytes *bytes, size_t more)
{
    if (!bytes->data || bytes->size + more > bytes->capacity) {
        size_t capacity = (bytes->size + more) * 3 / 2 + 256;
        uint8_t *data = realloc(bytes->data, capacity);
        if (!data)
            return NULL;
        bytes->data = data;
        bytes->capacity = capacity;
    }
    return bytes->data + bytes->size;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

uint64_t gp_hash(const void *data, size_t size)
{
    const uint8_t *at = data;
    uint64_t hash = size, word;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size--;)
        word = word << 8 | at[size];
    return mix(hash, word);
}

static struct entry *entry_of(const struct gp_intern *table, uint32_t id)
{
    return (struct entry *)table->entries.data + (id - 1);
}

static bool grow(struct gp_intern *table)
{
    uint32_t count = table->slot_count ? table->slot_count * 2 : 256;
    uint32_t *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    for (uint32_t id = 1; id <= table->count; id++) {
        uint32_t at = entry_of(table, id)->hash;
        while (slots[at & (count - 1)])
            at++;
        slots[at & (count - 1)] = id;
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
    return true;
}

uint32_t gp_intern_add(struct gp_intern *table, const void *data, size_t size)
{
    if (table->count * 2 >= table->slot_count && !grow(table))
        return 0;
    uint32_t hash = (uint32_t)gp_hash(data, size), *slot;
    for (uint32_t at = hash; *(slot = &table->slots[at & (table->slot_count - 1)]); at++) {
        const struct entry *entry = entry_of(table, *slot);
        if (entry->hash == hash && entry->size == size &&
            !memcmp(table->content.data + entry->offset, data, size))
            return *slot;
    }
    void *copy = gp_bytes_room(&table->content, size);
    struct entry *entry = gp_bytes_room(&table->entries, sizeof *entry);
    if (!copy || !entry)
        return 0;
    memcpy(copy, data, size);
    *entry = (struct entry){(uint32_t)table->content.size, (uint32_t)size, hash};
    table->content.size += size;
    table->entries.size += sizeof *entry;
    return *slot = ++table->count;
}

const void *gp_intern_get(const struct gp_intern *table, uint32_t id, size_t *size)
{
    *size = entry_of(table, id)->size;
    return table->content.data + entry_of(table, id)->offset;
}

void gp_intern_clear(struct gp_intern *table)
{
    if (table->slots)
        memset(table->slots, 0, table->slot_count * sizeof *table->slots);
    table->content.size = table->entries.size = table->count = 0;
}
