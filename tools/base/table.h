/* A table for the terminal, sized to its content and to the width there is. */
#ifndef GP_TABLE_H
#define GP_TABLE_H

#include "base/memory.h"

#include <stdbool.h>
#include <stdio.h>

/* Where text goes, and what it may use there. */
struct gp_screen {
    FILE *out;
    int width;
    bool colour;
};

enum gp_style {
    GP_PLAIN_STYLE = 0,
    GP_BOLD = 1,
    GP_DIM = 2,
    GP_RED = 31,
    GP_GREEN = 32,
    GP_YELLOW = 33,
    GP_BLUE = 34,
    GP_CYAN = 36
};

void gp_screen_style(const struct gp_screen *screen, enum gp_style style);

/* An empty line, then a line in bold. */
void gp_screen_heading(const struct gp_screen *screen, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* `lead`, then the text wrapped beside it. */
void gp_screen_paragraph(const struct gp_screen *screen, const char *lead, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* `titles` are joined by '|'. A column is right-aligned unless its title starts with '<', or with
 * '~', which also lets it be cut to fit. One that starts with '?' is dropped if room is short. */
struct gp_table {
    const char *titles;
    GP_LIST(char *) cells;
};

/* Adds the next cell, row by row. Text must be inert. */
void gp_table_cell(struct gp_table *table, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void gp_table_text(struct gp_table *table, const char *text);

/* Prints the table unless it has no rows, and empties it. */
void gp_table_print(struct gp_table *table, const struct gp_screen *screen);

#endif
