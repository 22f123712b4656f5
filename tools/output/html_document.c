#include "output/html_document.h"

#include "base/memory.h"

#define ZLIB_CONST
#include <zlib.h>

/* The files of html/ that end in .js. They import one another by these names. */
/* clang-format off */
#define MODULES(X)                                                                             \
    X(answer) X(bars) X(blobs) X(catalogue) X(comparison) X(describe) X(dom) X(findings)       \
    X(frame) X(gestures) X(host) X(kernel) X(kernels) X(lanes) X(memory) X(overview) X(paint)  \
    X(pixels) X(plots) X(ranks) X(regions) X(report) X(rows) X(run) X(scene) X(surface)        \
    X(table) X(timeline) X(words)
/* clang-format on */

#define EMBED(name, file)                                                    \
    __asm__(".pushsection .rodata\ngp_html_" #name ":\n"                     \
            ".incbin \"tools/output/html/" file "\"\n.byte 0\n.popsection"); \
    extern const char gp_html_##name[] __attribute__((visibility("hidden")));
#define EMBED_MODULE(name) EMBED(name, #name ".js")
MODULES(EMBED_MODULE)
EMBED(head, "head.html")
EMBED(theme, "theme.css")
EMBED(style, "style.css")

enum { GZIP = 16 + MAX_WBITS, CHUNK = 3 << 14 };

struct blob {
    FILE *out;
    struct gp_blob_size *size;
    z_stream stream;
    unsigned char packed[CHUNK];
};

static void put_base64(FILE *out, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t have = GP_MIN(size - at, 3);
        unsigned group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < have ? bytes[at + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(i <= have ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

/* Only full chunks go out before the last, so that padding comes at the end alone. */
static void pack(struct blob *blob, int flush)
{
    for (int status = Z_OK; status == Z_OK && (flush || blob->stream.avail_in);) {
        status = deflate(&blob->stream, flush);
        if (blob->stream.avail_out && status != Z_STREAM_END)
            continue;
        if (blob->out)
            put_base64(blob->out, blob->packed, CHUNK - blob->stream.avail_out);
        blob->stream.next_out = blob->packed;
        blob->stream.avail_out = CHUNK;
    }
}

static ssize_t write_blob(void *cookie, const char *bytes, size_t size)
{
    struct blob *blob = cookie;
    blob->stream.next_in = (const unsigned char *)bytes;
    blob->stream.avail_in = (unsigned)size;
    pack(blob, Z_NO_FLUSH);
    return (ssize_t)size;
}

static int close_blob(void *cookie)
{
    struct blob *blob = cookie;
    pack(blob, Z_FINISH);
    if (blob->size)
        *blob->size = (struct gp_blob_size){blob->stream.total_in, blob->stream.total_out};
    if (blob->out)
        fputs("</script>\n", blob->out);
    deflateEnd(&blob->stream);
    free(blob);
    return 0;
}

FILE *gp_blob_open(FILE *out, const char *id, struct gp_blob_size *size)
{
    struct blob *blob = GP_NEW(struct blob);
    blob->out = out;
    blob->size = size;
    blob->stream.next_out = blob->packed;
    blob->stream.avail_out = CHUNK;
    FILE *file =
        fopencookie(blob, "w", (cookie_io_functions_t){.write = write_blob, .close = close_blob});
    if (!file || deflateInit2(&blob->stream, 5, Z_DEFLATED, GZIP, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        gp_out_of_memory();
    if (out)
        fprintf(out, "<script type=\"application/gzip\" id=\"data-%s\">", id);
    return file;
}

void gp_document_begin(FILE *out)
{
#define ENTRY(name) {#name, gp_html_##name},
    static const struct {
        const char *name, *text;
    } modules[] = {MODULES(ENTRY)};
    fprintf(out, "%s<style>\n%s%s</style>\n<script type=\"importmap\">{\"imports\": {",
            gp_html_head, gp_html_theme, gp_html_style);
    for (size_t i = 0; i < GP_COUNT(modules); i++) {
        char *source = gp_format("%s//# sourceURL=%s.js", modules[i].text, modules[i].name);
        fprintf(out, "%s\n\"%s\": \"data:text/javascript;base64,", i ? "," : "", modules[i].name);
        put_base64(out, (const unsigned char *)source, strlen(source));
        fputc('"', out);
        free(source);
    }
    fputs("}}</script>\n<body>\n<noscript>This report needs JavaScript.</noscript>\n", out);
}

void gp_document_end(FILE *out, const char *view)
{
    fprintf(out,
            "<script type=\"module\">import {start} from \"frame\"; import {show} from \"%s\"; "
            "start(show);</script>\n",
            view);
}
