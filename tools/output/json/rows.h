/* Rows and tables as JSON, by their columns. */
#ifndef GP_JSON_ROWS_H
#define GP_JSON_ROWS_H

#include "output/json/writer.h"
#include "tables/types/table.h"

/* Frees the value. */
void gp_json_value(gp_json json, const char *key, struct gp_value value);

/* Adds a row's columns to the object that is open. */
void gp_json_columns(gp_json json, const struct gp_job *job, gp_columns_of *columns,
                     const void *row);

/* An object of those, or null if `row` is NULL. */
void gp_json_row(gp_json json, const struct gp_job *job, const char *key, gp_columns_of *columns,
                 const void *row);

/* Under the table's name. */
void gp_json_table(gp_json json, const struct gp_job *job, const struct gp_result_table *table);

/* The whole report (docs/json.md), which is an object of tables. */
void gp_json_report(FILE *out, const struct gp_job *job, const gp_result_tables *tables,
                    bool indented);

#endif
