#include "input/files/mistakes.h"

#include "base/memory.h"
#include "input/kineto/unpacker.h"
#include "input/ring/ring.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A frame's texts follow the list of their sizes. */
enum { TELLING_BYTES = 1 << 18 };

#define SQLITE "SQLite format 3"
#define MAGIC(text) text, sizeof(text) - 1

static const struct {
    size_t offset;
    const char *magic;
    size_t size;
    const char *words;
} wrappings[] = {
    {0, MAGIC(SQLITE), "it is a compressed SQLite file. Decompress it first"},
    {257, MAGIC("ustar"), "it is a tar archive. Unpack it, and name the trace or the folder in it"},
    {0, MAGIC("PK\3\4"), "it is a zip archive. Unpack it, and name the trace or the folder in it"},
    {0,
     MAGIC("\xfd"
           "7zXZ"),
     "it is compressed with xz. Run `unxz` on it first"},
    {0, MAGIC("BZh"), "it is compressed with bzip2. Run `bunzip2` on it first"},
};

/* The first frame's first texts are the recorder's name, its version and the key "host". */
static bool is_frame_content(const char *bytes, size_t size)
{
    const char *name = memmem(bytes, size, MAGIC(GP_SIGNATURE));
    const char *version = name ? name + strlen(GP_SIGNATURE) : "";
    size_t length = strspn(version, "0123456789.");
    return length && !strncmp(version + length, MAGIC("host"));
}

bool gp_input_is_joined_sqlite(int fd)
{
    uint8_t header[32];
    char next[sizeof SQLITE];
    if (pread(fd, header, sizeof header, 0) != sizeof header ||
        memcmp(header, SQLITE, sizeof SQLITE) != 0)
        return false;
    /* Both are big-endian, and a page size of 65,536 is written as 1. */
    off_t page_size = header[16] << 8 | header[17] << 16, pages = 0;
    for (int i = 28; i < 32; i++)
        pages = pages << 8 | header[i];
    return pages && page_size && pread(fd, next, sizeof next, pages * page_size) == sizeof next &&
           !memcmp(next, SQLITE, sizeof SQLITE);
}

const char *gp_input_mistake(int fd)
{
    char first[4] = "";
    bool gzipped = pread(fd, first, sizeof first, 0) > 0 && first[0] == '\x1f';
    struct gp_unpacker *unpacker = gp_unpacker_open(fd);
    if (!unpacker)
        return NULL;
    char *bytes = gp_allocate(TELLING_BYTES + 1, 1);
    size_t size = gp_unpacker_read(unpacker, bytes, TELLING_BYTES);
    gp_unpacker_close(unpacker);

    const char *words = NULL;
    for (size_t i = 0; i < GP_COUNT(wrappings); i++)
        if (!memcmp(bytes + wrappings[i].offset, wrappings[i].magic, wrappings[i].size))
            words = wrappings[i].words;
    if (gp_ring_format.recognises(bytes, size))
        words = gzipped ? "it is a gpuprobe trace that was gzipped. Run `gunzip` on it first"
                        : "it is a gpuprobe trace that was compressed a second time. Run `unzstd` "
                          "on it once";
    else if (!words && is_frame_content(bytes, size))
        words = "it is a gpuprobe trace that was decompressed, which loses its header and its "
                "index. Name the .zst file as it was recorded";
    free(bytes);
    return words;
}

const char *gp_input_mistake_at(const char *path)
{
    struct stat file;
    if (stat(path, &file) || !S_ISREG(file.st_mode))
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    const char *words = gp_input_mistake(fd);
    close(fd);
    return words;
}
