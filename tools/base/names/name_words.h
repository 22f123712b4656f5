/* Matches a name by its words. Any thread. */
#ifndef GP_NAME_WORDS_H
#define GP_NAME_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* The words in lower case and without digits, between ^ and $, for the caller to free. So
 * "cudnn::nchwToNhwc2Kernel" is "^ cudnn nchw to nhwc kernel $". */
char *gp_name_words(const char *name, size_t length);

/* A pattern is a list of alternatives, parted by |, of two characters or more. One that starts and
 * ends with a space matches whole words only. */
bool gp_name_words_match(const char *words, const char *pattern);

#endif
