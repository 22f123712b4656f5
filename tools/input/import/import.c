#include "input/import/import.h"

#include "input/import/record_cache.h"

bool gp_import_read(struct gp_input *input, struct gp_catalog *catalog, uint64_t kinds,
                    gp_consumer *consume, void *context)
{
    const struct gp_imported *kept = input->state;
    int error = 0;
    if (kinds & gp_kinds_with_role(GP_STATE))
        error = gp_cache_read(&kept->state, catalog, kinds, consume, context);
    if (!error && kinds & gp_kinds_with_role(GP_EVENT))
        error = gp_cache_read(&kept->events, catalog, kinds, consume, context);
    return !error || gp_spool_report_error(input->path, error);
}

void gp_import_close(struct gp_input *input)
{
    for (struct gp_imported *kept = input->state, *next; kept; kept = next) {
        next = kept->next.state;
        gp_spool_free(&kept->state);
        gp_spool_free(&kept->events);
        free(kept->next.path);
        free(kept);
    }
}

bool gp_import_take_next(struct gp_input *input, struct gp_input *next)
{
    struct gp_imported *kept = input->state;
    if (!gp_is_import(input) || !kept->next.state)
        return false;
    *next = kept->next;
    kept->next = (struct gp_input){0};
    return true;
}

struct gp_import_rank gp_import_rank_of(const struct gp_input *input)
{
    return gp_is_import(input) ? ((const struct gp_imported *)input->state)->rank
                               : (struct gp_import_rank){-1, -1};
}
