/* Takes over the terminal on standard output, and gives it back at exit, at any signal that can be
 * caught and while suspended. Main thread. */
#ifndef GP_TOP_TERMINAL_H
#define GP_TOP_TERMINAL_H

#include <stddef.h>

enum gp_key { GP_KEY_TIMEOUT, GP_KEY_REDRAW, GP_KEY_QUIT, GP_KEY_UP, GP_KEY_DOWN };

void gp_terminal_take(void);
void gp_terminal_give_back(void);

int gp_terminal_height(void);

/* Replaces the screen with as many of these lines as fit. */
void gp_terminal_show(const char *lines);

/* Takes the time that it waited off `milliseconds`. */
enum gp_key gp_terminal_wait(int *milliseconds);

#endif
