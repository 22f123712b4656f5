#include "input/nsys/database.h"

#include "base/memory.h"
#include "input/import/importer.h"

#include <sqlite3.h>

/* Work is counted in SQLite's instructions, or bytes of text. An export takes about one a byte. */
enum { WORK_A_BYTE = 8, FREE_WORK = 20000000, WORK_A_CHECK = 1000, WORK_A_ROW = 16 };

static const struct column {
    const char *name;
    int type;
    size_t value, has; /* offsets in a row */
} columns[] = {
#define COLUMN(name, type) \
    {#name, type, offsetof(struct gp_nsys_row, name), offsetof(struct gp_nsys_row, has.name)},
#define NUMBER(name) COLUMN(name, SQLITE_INTEGER)
#define REAL(name) COLUMN(name, SQLITE_FLOAT)
#define TEXT(name) COLUMN(name, SQLITE_TEXT)
    GP_NSYS_NUMBERS(NUMBER) GP_NSYS_REALS(REAL) GP_NSYS_TEXTS(TEXT)};

struct gp_nsys_database {
    sqlite3 *connection;
    sqlite3_stmt *string;
    uint64_t budget;
    char *fault;
};

static void fail(struct gp_nsys_database *database, int code)
{
    if (database->fault)
        return;
    if (code == SQLITE_INTERRUPT)
        database->fault =
            gp_format("it takes far more work to read than an export of its size should");
    else if (code == SQLITE_TOOBIG)
        database->fault = gp_format("it has a string longer than %d MiB, which is the limit",
                                    GP_IMPORT_MAX_STRING >> 20);
    else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        database->fault = gp_format("the SQLite file is damaged or cut short; export it again");
    else
        database->fault =
            gp_format("SQLite cannot read it: %.200s", sqlite3_errmsg(database->connection));
}

bool gp_nsys_charge(struct gp_nsys_database *database, uint64_t work)
{
    database->budget -= GP_MIN(database->budget, work);
    if (!database->budget)
        fail(database, SQLITE_INTERRUPT);
    return !database->fault;
}

static int on_progress(void *database)
{
    return !gp_nsys_charge(database, WORK_A_CHECK);
}

/* Takes the text. NULL after any failure. */
static sqlite3_stmt *prepare(struct gp_nsys_database *database, char *sql)
{
    sqlite3_stmt *statement = NULL;
    int code = database->fault
                   ? SQLITE_OK
                   : sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL);
    if (code != SQLITE_OK)
        fail(database, code);
    free(sql);
    return statement;
}

static bool step(struct gp_nsys_database *database, sqlite3_stmt *statement)
{
    if (!statement || !gp_nsys_charge(database, WORK_A_ROW))
        return false;
    int code = sqlite3_step(statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        fail(database, code);
    return code == SQLITE_ROW;
}

static const char *text_at(struct gp_nsys_database *database, sqlite3_stmt *statement, int index)
{
    const char *text = (const char *)sqlite3_column_text(statement, index);
    gp_nsys_charge(database, (uint64_t)sqlite3_column_bytes(statement, index));
    return text ? text : "";
}

struct gp_nsys_database *gp_nsys_open(const char *path, uint64_t bytes)
{
    struct gp_nsys_database *database = GP_NEW(struct gp_nsys_database);
    database->budget = FREE_WORK + bytes * WORK_A_BYTE;
    /* Even a read-only connection takes locks and makes journals, unless the file is immutable. */
    char *uri = gp_format("file:%s", *path == '/' ? "" : "./");
    for (; *path; path++)
        gp_append(&uri, "%%%02x", (unsigned char)*path);
    gp_append(&uri, "?immutable=1");
    int code = sqlite3_open_v2(uri, &database->connection,
                               SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    free(uri);
    if (code != SQLITE_OK) {
        fail(database, code);
        return database;
    }
    sqlite3 *connection = database->connection;
    sqlite3_db_config(connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_drop_modules(connection, NULL);
    sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, GP_IMPORT_MAX_STRING);
    sqlite3_limit(connection, SQLITE_LIMIT_SQL_LENGTH, 1 << 20);
    sqlite3_progress_handler(connection, WORK_A_CHECK, on_progress, database);
    sqlite3_stmt *check = prepare(database, gp_format("PRAGMA cell_size_check = ON"));
    step(database, check);
    sqlite3_finalize(check);
    return database;
}

char *gp_nsys_close(struct gp_nsys_database *database)
{
    char *fault = database->fault;
    sqlite3_finalize(database->string);
    sqlite3_close(database->connection);
    free(database);
    return fault;
}

bool gp_nsys_has(struct gp_nsys_database *database, const char *table)
{
    sqlite3_stmt *query = prepare(
        database,
        gp_format("SELECT rootpage FROM sqlite_master WHERE name = '%s' COLLATE NOCASE", table));
    bool found = step(database, query);
    if (found && !sqlite3_column_int64(query, 0))
        database->fault = gp_format(
            "its %s is a view or a virtual table, which a real export does not have", table);
    sqlite3_finalize(query);
    return found;
}

/* Finds the columns of ours that the table has. One that is computed could cost anything, so a
 * table that has one is refused. */
static size_t find_columns(struct gp_nsys_database *database, const char *table,
                           const struct column *found[GP_COUNT(columns)])
{
    enum { NAME = 1, HIDDEN = 6 };
    if (!gp_nsys_has(database, table))
        return 0;
    size_t count = 0;
    sqlite3_stmt *info = prepare(database, gp_format("PRAGMA table_xinfo(%s)", table));
    while (step(database, info)) {
        const char *name = text_at(database, info, NAME);
        if (sqlite3_column_int(info, HIDDEN) && !database->fault)
            database->fault = gp_format(
                "its table %s has a computed column, which a real export does not have", table);
        for (size_t i = 0; i < GP_COUNT(columns) && count < GP_COUNT(columns); i++)
            if (!sqlite3_stricmp(name, columns[i].name))
                found[count++] = &columns[i];
    }
    sqlite3_finalize(info);
    return count;
}

static void read_column(struct gp_nsys_database *database, sqlite3_stmt *statement, int index,
                        const struct column *column, char *row)
{
    int type = sqlite3_column_type(statement, index);
    bool has = type != SQLITE_NULL &&
               (column->type == SQLITE_TEXT || type == SQLITE_INTEGER || type == SQLITE_FLOAT);
    *(bool *)(row + column->has) = has;
    if (column->type == SQLITE_TEXT)
        *(const char **)(row + column->value) = text_at(database, statement, index);
    else if (column->type == SQLITE_FLOAT)
        *(double *)(row + column->value) = has ? sqlite3_column_double(statement, index) : 0;
    else
        *(uint64_t *)(row + column->value) =
            has ? (uint64_t)sqlite3_column_int64(statement, index) : 0;
    if (!has && type != SQLITE_NULL)
        gp_nsys_charge(database, (uint64_t)sqlite3_column_bytes(statement, index));
}

void gp_nsys_scan(struct gp_nsys_database *database, const char *table, gp_nsys_taker *take,
                  void *context)
{
    const struct column *found[GP_COUNT(columns)];
    size_t count = find_columns(database, table, found);
    if (!count)
        return;
    char *sql = gp_format("SELECT");
    for (size_t i = 0; i < count; i++)
        gp_append(&sql, "%s [%s]", i ? "," : "", found[i]->name);
    gp_append(&sql, " FROM %s NOT INDEXED", table);
    sqlite3_stmt *statement = prepare(database, sql);
#define GP_X(column) .column = "",
    struct gp_nsys_row row = {GP_NSYS_TEXTS(GP_X)};
#undef GP_X
    while (step(database, statement)) {
        for (size_t i = 0; i < count; i++)
            read_column(database, statement, (int)i, found[i], (char *)&row);
        take(context, &row);
    }
    sqlite3_finalize(statement);
}

const char *gp_nsys_string(struct gp_nsys_database *database, uint64_t id)
{
    const struct column *found[GP_COUNT(columns)];
    if (!database->string && find_columns(database, "StringIds", found))
        database->string = prepare(database, gp_format("SELECT value FROM StringIds WHERE id = ?"));
    if (!database->string)
        return "";
    sqlite3_reset(database->string);
    sqlite3_bind_int64(database->string, 1, (int64_t)id);
    return step(database, database->string) ? text_at(database, database->string, 0) : "";
}
