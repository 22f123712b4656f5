#include "mailbox.h"

#include "store/claim.h"
#include "store/clock.h"
#include "store/pause.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct gp_mailbox *box;
static struct stat identity;
static int fd = -1; /* only there to be found */

void gp_mailbox_open(void)
{
    fd = memfd_create(GP_MAILBOX_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return;
    fd = gp_claim_lift(fd);
    /* Sealed, since touching a page that had been cut off would kill the host. */
    void *page = fchmod(fd, 0600) || ftruncate(fd, sizeof *box) ||
                         fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) || fstat(fd, &identity)
                     ? MAP_FAILED
                     : mmap(NULL, sizeof *box, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        close(fd);
    else
        box = page;
}

void gp_mailbox_serve(int (*obey)(enum gp_command command, uint64_t *frames))
{
    /* A host that has just closed everything is about to open its own, and must not meet ours. */
    static uint64_t lost;
    if (!box || gp_claim_is_still(fd, &identity)) {
        lost = 0;
    } else if (!lost) {
        lost = gp_now();
    } else if (gp_now() - lost > GP_SECOND) {
        gp_mailbox_forget();
        gp_mailbox_open();
    }
    uint32_t asked = box ? box->asked : 0;
    if (!box || asked == box->answered)
        return;
    uint64_t frames = 0;
    box->result = obey(box->command, &frames);
    box->frames = frames;
    box->capturing = !gp_paused();
    box->answered = asked;
}

void gp_mailbox_forget(void)
{
    struct gp_mailbox *page = box;
    box = NULL;
    if (page && gp_claim_is_still(fd, &identity))
        close(fd);
    if (page)
        munmap(page, sizeof *page);
}
