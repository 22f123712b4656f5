/* The content of a frame for each rank, packed and labelled here so that it gets past the
 * checksums.
 */
#include "whole.h"

#include "input/input.h"

#include <zstd.h>

enum { LARGEST = 1 << 16, PADDING = 512 };

struct file {
    struct gp_header header;
    struct gp_label label;
    uint8_t rest[ZSTD_COMPRESSBOUND(LARGEST) + PADDING + GP_ALIGNMENT];
};

static struct bytes pack(struct file *file, struct bytes content, uint32_t pid)
{
    size_t packed = ZSTD_compress(file->rest, sizeof file->rest, content.data, content.size, -5),
           padding = PADDING + -packed % GP_ALIGNMENT;
    memmove(file->rest + padding, file->rest, packed);
    file->header =
        (struct gp_header){{GP_MAGIC_HEADER, sizeof file->header - sizeof file->header.skip},
                           GP_SIGNATURE,
                           .pid = pid};
    file->label = (struct gp_label){
        {GP_MAGIC_LABEL, (uint32_t)(sizeof file->label - sizeof file->label.skip + padding)},
        0,
        1,
        GP_MAX_TIME,
        (uint32_t)packed};
    file->label.check = gp_label_check(&file->label);
    return (struct bytes){(const uint8_t *)file,
                          sizeof file->header + gp_label_extent(&file->label)};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct file files[MOST_RANKS];
    struct bytes ranks[MOST_RANKS];
    if (size > LARGEST)
        return 0;
    size_t count = split_into_ranks(data, size, ranks);
    for (uint32_t rank = 0; rank < count; rank++)
        ranks[rank] = pack(&files[rank], ranks[rank], 100 + rank);
    for (uint32_t version = 1; version <= GP_FORMAT_VERSION; version++) {
        for (size_t rank = 0; rank < count; rank++)
            files[rank].header.version = version;
        read_whole(ranks, count, size);
    }
    return 0;
}
