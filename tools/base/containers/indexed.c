#include "base/containers/indexed.h"

void *gp_indexed_add(void *rows, void *by_id, size_t id, size_t row_size)
{
    GP_LIST(void *) list;
    memcpy(&list, rows, sizeof list);
    void *row = gp_allocate(1, row_size);
    memcpy(gp_list_reach(rows, sizeof row, list.count), &row, sizeof row);
    memcpy(gp_list_reach(by_id, sizeof row, id), &row, sizeof row);
    return row;
}
