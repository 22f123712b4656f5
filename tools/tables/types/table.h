/* Named tables of rows: all that an analysis finds, and all that an output shows. */
#ifndef GP_RESULT_TABLE_H
#define GP_RESULT_TABLE_H

#include "tables/types/column.h"

struct gp_table_type {
    const char *name;
    gp_columns_of *columns; /* NULL for a table that only feeds others */
    bool single;            /* JSON has its one row as an object, or null if it has none */
    bool flat_only;         /* it is in CSV and SQLite, and not in JSON */
    const char *flat_name;  /* for CSV and SQLite, if not `name` */

    /* The columns that CSV and SQLite have, where a release has fixed their names and order:
     * "title,title=column", with an object's columns as "object_column". NULL for all of them. */
    const char *flat_layout;
};

/* It borrows its rows. */
struct gp_result_table {
    const struct gp_table_type *type;
    void *const *rows;
    size_t count;
};

typedef GP_LIST(struct gp_result_table) gp_result_tables;

/* Declares the table of a row, as `name_table()`, and `names`: a list of pointers to its rows. */
#define GP_TABLE_TYPE(name, ...)                                                         \
    typedef GP_LIST(struct name *) name##s;                                              \
    static inline __attribute__((unused)) const struct gp_table_type *name##_table(void) \
    {                                                                                    \
        static const struct gp_table_type type = {__VA_ARGS__};                          \
        return &type;                                                                    \
    }

/* One that the outputs show under its title. Options of struct gp_table_type may follow. */
#define GP_TABLE(name, title, ...) GP_TABLE_TYPE(name, title, name##_columns, __VA_ARGS__)

/* One whose figures reach the outputs only in another table's columns. */
#define GP_INTERNAL_TABLE(name) GP_TABLE_TYPE(name, #name)

/* Adds `count` rows, given as an array of pointers that must not move afterwards. */
#define GP_ADD_ROWS(tables, name, rows, count)      \
    (*GP_ADD(*(tables)) = (struct gp_result_table){ \
         name##_table(), (void *const *)(struct name *const *){rows}, count})
#define GP_ADD_TABLE(tables, name, list) GP_ADD_ROWS(tables, name, (list).items, (list).count)

/* The same, for a list of pointers to structs that each begin with a `row`. */
#define GP_ADD_HEADS(tables, name, list) \
    GP_ADD_ROWS(tables, name, (__typeof__(&(*(list).items)->row) *)(list).items, (list).count)

/* One with no rows and no type if there is none. */
struct gp_result_table gp_table_named(const gp_result_tables *tables, const char *name);

/* The rows of a table, as a list that must not grow. */
#define GP_ROWS_OF(tables, row)                                                      \
    __extension__({                                                                  \
        struct gp_result_table found_ = gp_table_named(tables, row##_table()->name); \
        (row##s){(struct row **)found_.rows, found_.count};                          \
    })

/* The member behind a column, for a reader that knows the table only by its name. */
const void *gp_table_member(const struct gp_result_table *table, size_t row, const char *column);

#endif
