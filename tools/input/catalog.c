#include "input/catalog.h"

#include "base/memory.h"
#include "base/text.h"

const struct gp_schema gp_schemas[] = GP_SCHEMAS;

struct entry {
    UT_hash_handle hh;
    char *inert;
    uint32_t id;
    _Alignas(uint64_t) char content[];
};

struct shelf {
    struct entry *by_content;
    GP_LIST(struct entry *) by_id;
    size_t bytes;
};

struct gp_catalog {
    struct shelf texts, definitions[GP_KIND_COUNT];
    uint32_t overflow_text;
    uint64_t overflow;
};

static uint32_t add(struct shelf *shelf, const void *content, size_t size)
{
    struct entry *entry;
    HASH_FIND(hh, shelf->by_content, content, size, entry);
    if (entry)
        return entry->id;
    if (shelf->by_id.count >= GP_CATALOG_MAX_ENTRIES || shelf->bytes + size > GP_CATALOG_MAX_BYTES)
        return 0;
    entry = gp_allocate(1, sizeof *entry + size + 1);
    memcpy(entry->content, content, size);
    HASH_ADD_KEYPTR(hh, shelf->by_content, entry->content, size, entry);
    *GP_ADD(shelf->by_id) = entry;
    shelf->bytes += size;
    return entry->id = (uint32_t)shelf->by_id.count;
}

static void clear(struct shelf *shelf)
{
    GP_EACH (entry, shelf->by_id)
        free((*entry)->inert);
    GP_HASH_FREE(shelf->by_content);
    free(shelf->by_id.items);
}

struct gp_catalog *gp_catalog_new(void)
{
    struct gp_catalog *catalog = GP_NEW(struct gp_catalog);
    catalog->overflow_text = add(&catalog->texts, GP_OVERFLOW_TEXT, strlen(GP_OVERFLOW_TEXT));
    return catalog;
}

void gp_catalog_free(struct gp_catalog *catalog)
{
    clear(&catalog->texts);
    for (int kind = 0; kind < GP_KIND_COUNT; kind++)
        clear(&catalog->definitions[kind]);
    free(catalog);
}

uint32_t gp_catalog_add_text(struct gp_catalog *catalog, const char *text, size_t size)
{
    if (!size)
        return 0;
    uint32_t id = add(&catalog->texts, text, size);
    catalog->overflow += !id;
    return id ? id : catalog->overflow_text;
}

uint32_t gp_catalog_define(struct gp_catalog *catalog, enum gp_kind kind, const void *record)
{
    uint32_t id =
        add(&catalog->definitions[kind], record, gp_schemas[kind].count * sizeof(uint64_t));
    catalog->overflow += !id;
    return id;
}

const char *gp_catalog_text(struct gp_catalog *catalog, uint64_t id)
{
    if (!id)
        return "";
    struct entry *entry = catalog->texts.by_id.items[id - 1];
    if (!entry->inert)
        entry->inert = gp_text_inert(entry->content, entry->hh.keylen);
    return entry->inert;
}

const char *gp_catalog_raw_text(const struct gp_catalog *catalog, uint64_t id)
{
    return id ? catalog->texts.by_id.items[id - 1]->content : "";
}

const void *gp_catalog_get(const struct gp_catalog *catalog, enum gp_kind kind, uint64_t id)
{
    static const uint64_t zeros[GP_MAX_FIELDS];
    return id ? (const void *)catalog->definitions[kind].by_id.items[id - 1]->content : zeros;
}

uint64_t gp_catalog_overflow(const struct gp_catalog *catalog)
{
    return catalog->overflow;
}
