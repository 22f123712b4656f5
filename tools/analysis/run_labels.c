#include "analysis/run_labels.h"

#include <gpuprobe/settings.h>

#include <strings.h>

/* Cuts the blanks round a word, and then its quotes. */
static char *trimmed(char *word)
{
    const char *start = word;
    size_t length = gp_setting_trim(&start);
    word += start - word;
    word[length] = '\0';
    return word;
}

/* In "gpus=0,1,team=a", a part with no "=" goes on with the value before it. */
static char *end_of_label(char *label)
{
    char *comma = strchrnul(label, ',');
    bool has_value = memchr(label, '=', (size_t)(comma - label));
    while (has_value && *comma && comma[1 + strcspn(comma + 1, "=,")] != '=' &&
           comma[1 + strspn(comma + 1, " ,")])
        comma = strchrnul(comma + 1, ',');
    return comma;
}

/* A key that comes again has its last value. */
static void put_label(gp_run_labels *labels, struct gp_run_label label)
{
    GP_EACH (other, *labels)
        if (!strcmp(other->key, label.key)) {
            *other = label;
            return;
        }
    if (*label.key)
        *GP_ADD(*labels) = label;
}

gp_run_labels gp_run_labels_split(char *text)
{
    gp_run_labels labels = {0};
    for (char *next; *text; text = next) {
        char *end = end_of_label(text);
        next = end + (*end != '\0');
        *end = '\0';
        char *equals = strchr(text, '=');
        if (equals)
            *equals = '\0';
        put_label(&labels, (struct gp_run_label){trimmed(text), equals ? trimmed(equals + 1) : ""});
    }
    return labels;
}

const char *gp_run_label_named(const gp_run_labels *labels, const char *key, const char *otherwise)
{
    GP_EACH (label, *labels)
        if (!strcasecmp(label->key, key) && *label->value)
            otherwise = label->value;
    return otherwise;
}
