/* What every page is made of: the sources in html/, and blobs of data for them to show.
 *
 * A blob is gzip in base64, so no text from a trace ever meets the HTML parser. */
#ifndef GP_HTML_DOCUMENT_H
#define GP_HTML_DOCUMENT_H

#include <stdint.h>
#include <stdio.h>

void gp_document_begin(FILE *out);

/* `view` is the module of html/ that shows this kind of page. */
void gp_document_end(FILE *out, const char *view);

struct gp_blob_size {
    uint64_t plain, packed;
};

/* What is written to the result goes into the page, and is complete once that is closed. With no
 * `out` it is only measured. `size` may be NULL. */
FILE *gp_blob_open(FILE *out, const char *id, struct gp_blob_size *size);

#endif
