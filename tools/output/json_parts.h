/* The parts of the JSON report, shared among its files. */
#ifndef GP_JSON_PARTS_H
#define GP_JSON_PARTS_H

#include "output/json.h"
#include "rules/rules.h"

struct gp_json_writer {
    gp_json json;
    const struct gp_analysis *analysis;
};

/* A text of the catalog; text that this frees; a time since the trace began; a region's path. */
void gp_put_id(const struct gp_json_writer *w, const char *key, uint64_t id);
void gp_put_owned(const struct gp_json_writer *w, const char *key, char *text);
void gp_put_moment(const struct gp_json_writer *w, const char *key, uint64_t time);
void gp_put_path(const struct gp_json_writer *w, const char *key, const struct gp_region *region);

void gp_put_statistics(gp_json json, const struct gp_distribution *distribution);
void gp_put_split(gp_json json, const char *key, const struct gp_split *split);
void gp_put_site(const struct gp_json_writer *w, const struct gp_place *place, bool with_stack);
void gp_put_process_key(gp_json json, const struct gp_process *process);
void gp_put_verdict(const struct gp_json_writer *w);
void gp_put_finding(const struct gp_json_writer *w, const struct gp_finding *finding);

/* json_regions.c: regions, ranges, hotspots and summary */
void gp_put_regions(const struct gp_json_writer *w);

/* json_ranks.c: ranks and communication; what one device has of that */
void gp_put_ranks(const struct gp_json_writer *w);
void gp_put_communication(gp_json json, const struct gp_communication *communication);

/* json_incidents.c */
void gp_put_incidents(const struct gp_json_writer *w);

/* `put` writes the keys of an object for each item of a list of pointers. */
#define GP_PUT_LIST(w, key, list, put)       \
    do {                                     \
        gp_json_array((w)->json, key);       \
        GP_EACH (item, list) {               \
            gp_json_object((w)->json, NULL); \
            put(w, *item);                   \
            gp_json_end_object((w)->json);   \
        }                                    \
        gp_json_end_array((w)->json);        \
    } while (0)

#endif
