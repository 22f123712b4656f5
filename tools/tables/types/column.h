/* Typed columns. A row is declared once, as a list; its struct and its columns both follow:
 *
 *     #define ROW(C, V, I)                                                                     \
 *         C(TEXT, name)                    a member, and a column of that name                 \
 *         C(COUNT, bytes, GP_IF(known))    the same, with options                              \
 *         V(COUNT, blocks, shape.grid_x)   a column that shows a part of some member           \
 *         I(bool, known)                   a member that no file format shows
 *     GP_ROW(gp_example_row, ROW)
 *
 * Times are nanoseconds, shares run from 0 to 1, and a real that is not known is NaN. */
#ifndef GP_COLUMN_H
#define GP_COLUMN_H

#include "base/statistics/distribution.h"
#include "base/statistics/series.h"
#include "model/events.h"
#include "tables/types/value.h"

enum gp_column_type {
    GP_WHOLE_COLUMN,
    GP_REAL_COLUMN,
    GP_TEXT_COLUMN,
    GP_FLAG_COLUMN,
    GP_OBJECT_COLUMN, /* it has `columns` of its own */
    GP_ROWS_COLUMN,   /* a GP_LIST of rows with those */
    GP_LIST_COLUMN,   /* values, which `list` gives */
    GP_MAP_COLUMN,    /* the same, each with a key */
};

struct gp_item_sink {
    void (*put)(void *context, const char *key, struct gp_value value);
    void *context;
};

struct gp_column;
typedef struct gp_value gp_column_reader(const struct gp_job *job, const struct gp_column *column,
                                         const void *member);
typedef void gp_column_lister(const struct gp_job *job, const void *member,
                              const struct gp_item_sink *sink);

/* The last column has no name. */
typedef const struct gp_column *gp_columns_of(void);

struct gp_column {
    const char *name;
    unsigned offset;
    enum gp_column_type type;
    gp_column_reader *read;
    gp_column_lister *list;
    enum gp_column_type item; /* of the values that `list` gives */
    gp_columns_of *columns;
    const char *const *words; /* for the values of an enum */
    size_t row_size;
    double quantile;

    size_t condition, condition_size; /* it is null while this member is 0 */
    bool flat_only;                   /* it is in CSV and SQLite, and not in JSON */
    bool by_pointer;                  /* the member points to the object, or is NULL */
    bool spliced;                     /* the object's columns stand among the row's own */
    bool as_array;                    /* JSON has the object's values without their names */
    bool flat_as_first;               /* CSV and SQLite have only the object's first column */
};

/* Options */
#define GP_IF(member) \
    .condition = offsetof(row, member), .condition_size = sizeof(((row *)0)->member)
#define GP_FLAT_ONLY .flat_only = true

/* Types. Each has the C type of its member, and the start of its column. */
/* clang-format off */
#define GP_CTYPE_COUNT uint64_t
#define GP_COLUMN_COUNT GP_WHOLE_COLUMN, gp_read_count
#define GP_CTYPE_NONZERO uint64_t /* null if 0 */
#define GP_COLUMN_NONZERO GP_WHOLE_COLUMN, gp_read_nonzero
#define GP_CTYPE_MOMENT uint64_t /* a time, shown as since the trace began */
#define GP_COLUMN_MOMENT GP_WHOLE_COLUMN, gp_read_moment
#define GP_CTYPE_REAL double
#define GP_COLUMN_REAL GP_REAL_COLUMN, gp_read_real
#define GP_CTYPE_ROUNDED double
#define GP_COLUMN_ROUNDED GP_REAL_COLUMN, gp_read_rounded
#define GP_CTYPE_MEAN struct gp_mean
#define GP_COLUMN_MEAN GP_REAL_COLUMN, gp_read_mean
#define GP_CTYPE_FLAG bool
#define GP_COLUMN_FLAG GP_FLAG_COLUMN, gp_read_flag
#define GP_CTYPE_TEXT const char *
#define GP_COLUMN_TEXT GP_TEXT_COLUMN, gp_read_text
#define GP_CTYPE_BUILT_TEXT char * /* for one that is put together piece by piece */
#define GP_COLUMN_BUILT_TEXT GP_COLUMN_TEXT
#define GP_CTYPE_NAME uint64_t /* a text of the catalog */
#define GP_COLUMN_NAME GP_TEXT_COLUMN, gp_read_name
#define GP_CTYPE_ENUM(name) enum name /* with its words in name_names[] */
#define GP_COLUMN_ENUM(name) GP_TEXT_COLUMN, gp_read_enum, .words = name##_names
#define GP_CTYPE_PATH const struct gp_node * /* a range, shown as "outer/inner" */
#define GP_COLUMN_PATH GP_TEXT_COLUMN, gp_read_path
#define GP_CTYPE_RANK const struct gp_process *
#define GP_COLUMN_RANK GP_WHOLE_COLUMN, gp_read_rank

#define GP_CTYPE_OBJECT(name) struct name
#define GP_COLUMN_OBJECT(name) GP_OBJECT_COLUMN, .columns = name##_columns
#define GP_CTYPE_SPLICE(name) struct name
#define GP_COLUMN_SPLICE(name) GP_COLUMN_OBJECT(name), .spliced = true
#define GP_CTYPE_LINK(name) const struct name *
#define GP_COLUMN_LINK(name) GP_COLUMN_OBJECT(name), .by_pointer = true
#define GP_CTYPE_ROWS(name) name##_list
#define GP_COLUMN_ROWS(name) GP_ROWS_COLUMN, .columns = name##_columns, .row_size = sizeof(struct name)
#define GP_CTYPE_LIST(type, lister, of) type /* `of` is WHOLE, REAL, TEXT or FLAG */
#define GP_COLUMN_LIST(type, lister, of) GP_LIST_COLUMN, .list = lister, .item = GP_##of##_COLUMN
#define GP_CTYPE_MAP(type, lister, of) type
#define GP_COLUMN_MAP(type, lister, of) GP_MAP_COLUMN, .list = lister, .item = GP_##of##_COLUMN

#define GP_CTYPE_STATISTICS struct gp_distribution /* count, total_ns, mean_ns and so on */
#define GP_COLUMN_STATISTICS GP_COLUMN_SPLICE(gp_distribution)
#define GP_CTYPE_PROCESS const struct gp_process * /* rank and pid */
#define GP_COLUMN_PROCESS GP_COLUMN_LINK(gp_process), .spliced = true
#define GP_CTYPE_GPU const struct gp_gpu * /* rank, pid and device */
#define GP_COLUMN_GPU GP_COLUMN_LINK(gp_gpu), .spliced = true
#define GP_CTYPE_SITE const struct gp_call_site *
#define GP_COLUMN_SITE GP_COLUMN_LINK(gp_call_site), .flat_as_first = true
#define GP_CTYPE_STACK const struct gp_call_site * /* a site with its stack */
#define GP_COLUMN_STACK GP_COLUMN_LINK(gp_call_stack), .flat_as_first = true
#define GP_CTYPE_XYZ uint64_t /* the first of three */
#define GP_COLUMN_XYZ GP_COLUMN_OBJECT(gp_xyz), .as_array = true
/* clang-format on */

gp_column_reader gp_read_count, gp_read_nonzero, gp_read_moment, gp_read_real, gp_read_rounded,
    gp_read_mean, gp_read_flag, gp_read_text, gp_read_name, gp_read_enum, gp_read_path,
    gp_read_rank;
gp_columns_of gp_distribution_columns, gp_process_columns, gp_gpu_columns, gp_call_site_columns,
    gp_call_stack_columns, gp_xyz_columns;

#define GP_AS_NOTHING(...)
#define GP_AS_MEMBER(type, name, ...) __typeof__(GP_CTYPE_##type) name;
#define GP_AS_INTERNAL(type, name) __typeof__(type) name;
#define GP_AS_COLUMN(type, name, ...) {#name, offsetof(row, name), GP_COLUMN_##type, __VA_ARGS__},

/* The member must have the column's type, or this does not compile. */
#define GP_AS_VIEW(type, name, member, ...)                   \
    {#name,                                                   \
     _Generic(((row *)0)->member, __typeof__(GP_CTYPE_##type) \
              : offsetof(row, member)),                       \
     GP_COLUMN_##type, __VA_ARGS__},

/* Declares `struct name`, its columns, and `name_list`: a list of such rows.
 */
#define GP_ROW(name, COLUMNS)                                                          \
    struct name {                                                                      \
        COLUMNS(GP_AS_MEMBER, GP_AS_NOTHING, GP_AS_INTERNAL)                           \
    };                                                                                 \
    typedef GP_LIST(struct name) name##_list;                                          \
    static inline __attribute__((unused)) const struct gp_column *name##_columns(void) \
    {                                                                                  \
        typedef struct name row;                                                       \
        static const struct gp_column columns[] = {                                    \
            COLUMNS(GP_AS_COLUMN, GP_AS_VIEW, GP_AS_NOTHING){0}};                      \
        return columns;                                                                \
    }

/* Where a column's member, or the object that it points to, lies. NULL if the cell is null. */
const void *gp_column_member(const struct gp_column *column, const void *row);

/* Of a column that is a whole, a real, a text or a flag. `row` may be NULL. */
struct gp_value gp_column_value(const struct gp_job *job, const struct gp_column *column,
                                const void *row);

#endif
