/* What the readers of other profilers' files share. A reader gives it rows in any order, once, when
 * the file is opened; it sorts them and caches the records of each process on disk, for
 * every later read. An import belongs to the thread that opens the file. */
#ifndef GP_IMPORTER_H
#define GP_IMPORTER_H

#include "input/import/converter.h"
#include "input/import/import.h"

/* A file with a longer string is refused. */
#define GP_IMPORT_MAX_STRING (16 << 20)

struct gp_import;

/* One process in the file. The import owns it. */
struct gp_import_process;

struct gp_import *gp_import_new(void);
void gp_import_free(struct gp_import *import);

/* By any number that tells processes apart. Made on first use; NULL past the limit, which fails the
 * import in the end. Whatever takes a process does nothing with NULL. */
struct gp_import_process *gp_import_process(struct gp_import *import, uint64_t key, uint32_t pid);

/* NULL if it has not been made. */
struct gp_import_process *gp_import_find(const struct gp_import *import, uint64_t key);

/* How many were made before it. */
size_t gp_import_index(const struct gp_import_process *process);

void gp_import_set_pid(struct gp_import_process *process, uint32_t pid);

/* How many bytes of a name are kept. The analysis matches patterns against those of calls and
 * ranges, in a time that goes with the square of their length. */
enum gp_text_use { GP_OF_CALL = 128, GP_OF_RANGE = 1 << 10, GP_OF_KERNEL = 128 << 10 };

/* Longer input shapes, or types, are left out. */
enum { GP_MAX_SHAPES_TEXT = 8 << 10 };

/* References for events. */
uint64_t gp_import_text(struct gp_import *import, enum gp_text_use use, const char *text,
                        size_t size);
uint64_t gp_import_range_name(struct gp_import *import, const char *text, size_t size);
uint64_t gp_import_shapes(struct gp_import *import, const char *text, size_t size);
uint64_t gp_import_define(struct gp_import *import, enum gp_kind kind, const void *record);

/* `kind` is an event's, or an enum gp_row_kind. Times may be anything: an operation whose are
 * unusable counts as untimed, and another such row is left out and counted. */
void gp_import_event(struct gp_import_process *process, unsigned kind, const void *row);

/* References for state. They are kept apart, so that a flood of names cannot crowd them out. */
uint64_t gp_import_label(struct gp_import *import, const char *text, size_t size);

void gp_import_state(struct gp_import_process *process, enum gp_kind kind, const void *record);

/* A GP_KIND_meta or a GP_KIND_notice. Empty text is left out. */
void gp_import_say(struct gp_import_process *process, enum gp_kind kind, const char *key,
                   const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Either may be negative, for unknown. */
void gp_import_set_rank(struct gp_import_process *process, int64_t rank, int64_t world);

/* Makes `input` the first process, with `epoch` added to every time. There must be a process. Says
 * why and returns false if it fails. */
bool gp_import_finish(struct gp_import *import, struct gp_input *input, uint64_t epoch, bool whole);

#endif
