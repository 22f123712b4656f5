#include "tables/types/table.h"

struct gp_result_table gp_table_named(const gp_result_tables *tables, const char *name)
{
    GP_EACH (table, *tables)
        if (!strcmp(table->type->name, name))
            return *table;
    return (struct gp_result_table){0};
}

const void *gp_table_member(const struct gp_result_table *table, size_t row, const char *column)
{
    const struct gp_column *found = table->type->columns();
    while (strcmp(found->name, column) != 0)
        found++;
    return gp_column_member(found, table->rows[row]);
}
