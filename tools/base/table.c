#include "base/table.h"

#include "base/text.h"

enum { MAX_COLUMNS = 16, GUTTER = 2, ROOMY = 32, NARROWEST = 10 };

struct column {
    char *title;
    int width;
    bool left, elastic, optional, dropped;
};

void gp_screen_style(const struct gp_screen *screen, enum gp_style style)
{
    if (screen->colour)
        fprintf(screen->out, "\033[%dm", style);
}

void gp_screen_heading(const struct gp_screen *screen, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = gp_vformat(format, arguments);
    va_end(arguments);
    fputc('\n', screen->out);
    gp_screen_style(screen, GP_BOLD);
    gp_text_print_cut(screen->out, text, screen->width);
    gp_screen_style(screen, GP_PLAIN_STYLE);
    fputc('\n', screen->out);
    free(text);
}

void gp_screen_paragraph(const struct gp_screen *screen, const char *lead, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = gp_vformat(format, arguments);
    va_end(arguments);
    fputs(lead, screen->out);
    gp_text_print_wrapped(screen->out, text, gp_text_width(lead), screen->width);
    free(text);
}

void gp_table_cell(struct gp_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *GP_ADD(table->cells) = gp_vformat(format, arguments);
    va_end(arguments);
}

void gp_table_text(struct gp_table *table, const char *text)
{
    gp_table_cell(table, "%s", text ? text : "");
}

static size_t read_titles(char *titles, struct column *columns)
{
    size_t count = 0;
    for (char *title; count < MAX_COLUMNS && (title = strsep(&titles, "|")); count++) {
        size_t marks = strspn(title, "<~?");
        columns[count] = (struct column){title + marks, gp_text_width(title + marks),
                                         .elastic = memchr(title, '~', marks),
                                         .optional = memchr(title, '?', marks)};
        columns[count].left = columns[count].elastic || memchr(title, '<', marks);
    }
    return count;
}

/* The width of the table, were no elastic column wider than `most`. */
static int width_with(const struct column *columns, size_t count, int most)
{
    int width = 0;
    for (const struct column *column = columns; column < columns + count; column++)
        if (!column->dropped)
            width += GUTTER + (column->elastic ? GP_MIN(column->width, most) : column->width);
    return width;
}

static void fit(struct column *columns, size_t count, int room)
{
    for (size_t i = count; i-- > 0 && width_with(columns, count, ROOMY) > room;)
        columns[i].dropped = columns[i].optional;
    int most = 0;
    for (size_t i = 0; i < count; i++)
        most = GP_MAX(most, GP_MIN(columns[i].width, room));
    while (most > NARROWEST && width_with(columns, count, most) > room)
        most--;
    for (size_t i = 0; i < count; i++)
        if (columns[i].elastic)
            columns[i].width = GP_MIN(columns[i].width, most);
}

static void print_row(FILE *out, const struct column *columns, size_t count, char *const *cells)
{
    int owed = 0; /* spaces, written only once something follows them */
    for (size_t i = 0; i < count; i++) {
        const char *text = cells ? cells[i] : columns[i].title;
        if (columns[i].dropped)
            continue;
        int printed = 0;
        owed += GUTTER + (columns[i].left ? 0 : columns[i].width - gp_text_width(text));
        if (*text) {
            fprintf(out, "%*s", owed, "");
            printed = gp_text_print_cut(out, text, columns[i].width);
            owed = 0;
        }
        owed += columns[i].left ? columns[i].width - printed : 0;
    }
    fputc('\n', out);
}

void gp_table_print(struct gp_table *table, const struct gp_screen *screen)
{
    struct column columns[MAX_COLUMNS];
    char *titles = gp_format("%s", table->titles);
    size_t count = read_titles(titles, columns), cells = table->cells.count;
    if (count && cells) {
        for (size_t i = 0; i < cells; i++) {
            int width = gp_text_width(table->cells.items[i]);
            columns[i % count].width = GP_MAX(columns[i % count].width, width);
        }
        fit(columns, count, screen->width);
        gp_screen_style(screen, GP_DIM);
        print_row(screen->out, columns, count, NULL);
        gp_screen_style(screen, GP_PLAIN_STYLE);
        for (size_t i = 0; i + count <= cells; i += count)
            print_row(screen->out, columns, count, table->cells.items + i);
    }
    GP_EACH (cell, table->cells)
        free(*cell);
    free(table->cells.items);
    memset(&table->cells, 0, sizeof table->cells);
    free(titles);
}
