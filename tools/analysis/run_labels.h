/* Reads the labels that a user gave a run, as in "team=vision, gpus=0,1". */
#ifndef GP_RUN_LABELS_H
#define GP_RUN_LABELS_H

#include "tables/run.h"

/* It cuts up `text`, and the labels point into that. The list is for the caller to free. */
gp_run_labels gp_run_labels_split(char *text);

/* The key may have any case. An empty value counts as none. */
const char *gp_run_label_named(const gp_run_labels *labels, const char *key, const char *otherwise);

#endif
