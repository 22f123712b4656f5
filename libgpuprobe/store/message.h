/* The recorder's one way to speak to the user. Any thread. */
#ifndef GP_MESSAGE_H
#define GP_MESSAGE_H

/* Writes one line to standard error. Keeps errno, and raises no signal if nobody is listening. */
void gp_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
