#include "output/records.h"

#include "output/json.h"

struct export
{
    gp_json json;
    struct gp_catalog *catalog;
    uint32_t pid;
};

static void write_fields(const struct export *export, enum gp_kind kind, const uint64_t *values);

static void write_definition(const struct export *export, const char *key, enum gp_kind kind,
                             uint64_t id)
{
    gp_json_object(export->json, key);
    write_fields(export, kind, gp_catalog_get(export->catalog, kind, id));
    gp_json_end_object(export->json);
}

/* Innermost first. */
static void write_stack(const struct export *export, const char *key, uint64_t id)
{
    gp_json_array(export->json, key);
    for (; id;
         id = ((const struct gp_site *)gp_catalog_get(export->catalog, GP_KIND_site, id))->caller)
        write_definition(export, NULL, GP_KIND_site, id);
    gp_json_end_array(export->json);
}

static void write_fields(const struct export *export, enum gp_kind kind, const uint64_t *values)
{
    for (unsigned i = 0; i < gp_schemas[kind].count; i++) {
        const struct gp_field *field = &gp_schemas[kind].fields[i];
        if (field->coding < GP_TEXT)
            gp_json_whole(export->json, field->name, values[i]);
        else if (field->coding == GP_TEXT)
            gp_json_text(export->json, field->name, gp_catalog_text(export->catalog, values[i]));
        else if (field->coding != GP_SITE)
            write_definition(export, field->name, gp_referent(field->coding), values[i]);
        else if (kind != GP_KIND_site)
            write_stack(export, field->name, values[i]);
    }
}

static void write_record(void *context, enum gp_kind kind, const void *record)
{
    const struct export *export = context;
    gp_json_object(export->json, NULL);
    gp_json_text(export->json, "kind", gp_schemas[kind].name);
    gp_json_whole(export->json, "pid", export->pid);
    write_fields(export, kind, record);
    gp_json_end_object(export->json);
    gp_json_next_line(export->json);
}

bool gp_records_write(FILE *out, gp_inputs *inputs)
{
    struct export export = {gp_json_new(out, false), gp_catalog_new(), 0};
    bool ok = true;
    GP_EACH (input, *inputs) {
        export.pid = input->pid;
        ok = ok && gp_input_read(input, export.catalog, GP_ALL_KINDS, write_record, &export);
    }
    gp_catalog_free(export.catalog);
    gp_json_free(export.json);
    return ok;
}
