/* Numbers distinct byte strings from 1, in the order they come. One thread. Zeroed is empty. */
#ifndef GP_INTERN_H
#define GP_INTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gp_bytes {
    uint8_t *data;
    size_t size, capacity;
};

/* Makes room for `more` bytes after `size`. Returns where they go, or NULL. */
void *gp_bytes_room(struct gp_bytes *bytes, size_t more);

struct gp_intern {
    struct gp_bytes content; /* the strings, end to end */
    struct gp_bytes entries;
    uint32_t *slots;
    uint32_t count, slot_count;
};

uint64_t gp_hash(const void *data, size_t size);

/* Returns 0 when out of memory. */
uint32_t gp_intern_add(struct gp_intern *table, const void *data, size_t size);

/* The pointer holds until the next gp_intern_add(). */
const void *gp_intern_get(const struct gp_intern *table, uint32_t id, size_t *size);

/* Forgets the strings and keeps the memory. */
void gp_intern_clear(struct gp_intern *table);

#endif
