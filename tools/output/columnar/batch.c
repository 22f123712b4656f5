#include "output/columnar/batch.h"

#include "output/json/writer.h"

enum { MOST_TEXT_BYTES = 8 << 20 };

#define EACH_COLUMN(column, batch)                          \
    for (struct gp_batch_column *column = (batch)->columns; \
         (batch)->fields[column - (batch)->columns].name; column++)

void gp_batch_open(struct gp_batch *batch)
{
    size_t count = 0;
    while (batch->fields[count].name)
        count++;
    batch->columns = gp_allocate(count + 1, sizeof *batch->columns);
    EACH_COLUMN (column, batch) {
        column->is_text = batch->fields[column - batch->columns].type == GP_TEXT_CELL;
        column->values = gp_allocate_unset(batch->capacity * sizeof(uint64_t));
        column->is_null = gp_allocate_unset(batch->capacity / 8);
    }
}

/* Two ids may spell alike, as two stacks through one line do, and a dictionary has no twins. */
uint32_t gp_batch_add_text(struct gp_batch *batch, struct gp_batch_column *column,
                           struct gp_lazy_text text)
{
    char **spelled = GP_AT(column->spelled, text.id);
    if (!*spelled)
        *spelled = text.spell(batch->job, &text);
    bool added;
    uint32_t place = (uint32_t)gp_text_number(&column->numbers, *spelled, &added);
    if (added) {
        *GP_ADD(column->texts) = *spelled;
        batch->text_bytes += strlen(*spelled);
    }
    return *GP_AT(column->places, text.id) = place;
}

void gp_batch_change_state(const struct gp_batch *batch, struct gp_batch_column *column, bool known,
                           uint64_t bits)
{
    size_t rows = batch->rows;
    memset(column->is_null, 0, column->state == GP_NO_CELLS ? 1 : batch->capacity / 8);
    if (column->state == GP_NO_CELLS) {
        column->state = known ? GP_ALL_ALIKE : GP_ALL_NULL;
        column->first = bits;
        return;
    }
    column->nulls = column->state == GP_ALL_NULL ? rows : 0;
    memset(column->is_null, 0xff, column->nulls / 8);
    column->is_null[column->nulls / 8] = (uint8_t)((1 << column->nulls % 8) - 1);
    for (size_t row = 0; column->is_text && row < rows; row++)
        ((uint32_t *)column->values)[row] = (uint32_t)column->first;
    for (size_t row = 0; !column->is_text && row < rows; row++)
        ((uint64_t *)column->values)[row] = column->first;
    column->state = GP_CELLS_VARY;
}

static void add_to_message(struct gp_batch *batch, const void *bytes, size_t size)
{
    __typeof__(batch->message) *message = &batch->message;
    if (message->count + size > message->capacity &&
        !(message->items = realloc(message->items, message->capacity = 2 * message->count + size)))
        gp_out_of_memory();
    if (size)
        memcpy(message->items + message->count, bytes, size);
    message->count += size;
}

static void add_heading(struct gp_batch *batch)
{
    char *heading;
    size_t size;
    FILE *line = open_memstream(&heading, &size);
    if (!line)
        gp_out_of_memory();
    gp_json json = gp_json_new(line, false);
    gp_json_object(json, NULL);
    gp_json_text(json, "table", batch->table);
    gp_json_whole(json, "rows", batch->rows);
    gp_json_array(json, "columns");
    EACH_COLUMN (column, batch) {
        gp_json_object(json, NULL);
        gp_json_whole(json, "nulls", column->state == GP_ALL_NULL ? batch->rows : column->nulls);
        gp_json_bool(json, "varies", column->state == GP_CELLS_VARY);
        gp_json_array(json, "texts");
        GP_EACH (text, column->texts)
            gp_json_text(json, NULL, *text);
        gp_json_end_array(json);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
    gp_json_end_object(json);
    gp_json_free(json);
    fputc('\n', line);
    if (fclose(line))
        gp_out_of_memory();
    add_to_message(batch, heading, size);
    free(heading);
}

static void add_cells(struct gp_batch *batch, struct gp_batch_column *column)
{
    bool varies = column->state == GP_CELLS_VARY;
    size_t bitmap = varies && column->nulls ? (batch->rows + 7) / 8 : 0;
    for (size_t i = 0; i < bitmap; i++)
        column->is_null[i] = (uint8_t)~column->is_null[i];
    add_to_message(batch, column->is_null, bitmap);
    add_to_message(batch, column->values,
                   (column->is_text ? sizeof(uint32_t) : sizeof(uint64_t)) *
                       (varies ? batch->rows : 1));
}

/* One call of fwrite() is never mixed with another thread's. */
static void *send_message(void *context)
{
    const struct gp_batch *batch = context;
    fwrite(batch->message.items, 1, batch->message.count, batch->out);
    fflush(batch->out);
    return NULL;
}

static void wait_for_sender(struct gp_batch *batch)
{
    if (batch->is_sending)
        pthread_join(batch->sender, NULL);
    batch->is_sending = false;
}

/* One long trace is read at the speed of one thread, so that must not wait for a pipe. */
static void write_batch(struct gp_batch *batch, bool is_last)
{
    wait_for_sender(batch);
    batch->message.count = 0;
    add_heading(batch);
    EACH_COLUMN (column, batch) {
        add_cells(batch, column);
        gp_text_numbers_free(&column->numbers);
        column->nulls = column->places.count = column->texts.count = 0;
        column->state = GP_NO_CELLS;
    }
    batch->rows = batch->text_bytes = 0;
    batch->is_sending = !is_last && !pthread_create(&batch->sender, NULL, send_message, batch);
    if (!batch->is_sending)
        send_message(batch);
}

void gp_batch_end_row(struct gp_batch *batch)
{
    if (++batch->rows == batch->capacity || batch->text_bytes > MOST_TEXT_BYTES)
        write_batch(batch, false);
}

void gp_batch_close(struct gp_batch *batch)
{
    if (batch->rows)
        write_batch(batch, true);
    wait_for_sender(batch);
    free(batch->message.items);
    EACH_COLUMN (column, batch) {
        free(column->values);
        free(column->is_null);
        free(column->places.items);
        free(column->texts.items);
        GP_FREE_ALL(column->spelled);
    }
    free(batch->columns);
}
