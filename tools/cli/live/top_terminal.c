#include "cli/live/top_terminal.h"

#include "base/memory.h"
#include "base/units.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { USUAL_HEIGHT = 24 };

/* The alternate screen, the cursor, and wrapping at the margin. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[0m\033[?7h\033[?25h\033[?1049l"

static struct termios before;
static bool has_keys;
static volatile sig_atomic_t taken;

static void send(const char *text)
{
    if (write(STDOUT_FILENO, text, strlen(text)) < 0)
        errno = 0; /* a terminal that has gone needs no mending */
}

static void enter(void)
{
    struct termios raw = before;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    taken = true;
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    send(ENTER);
}

void gp_terminal_give_back(void)
{
    if (!taken)
        return;
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &before);
    send(LEAVE);
    taken = false;
}

/* The signal is not blocked here, so it has its usual effect at once. Only a stop returns. */
static void on_signal(int number)
{
    int error = errno;
    bool was_taken = taken;
    struct sigaction ours;
    gp_terminal_give_back();
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(number);
    sigaction(number, &ours, NULL);
    if (was_taken)
        enter();
    errno = error;
}

static void on_resize(int number)
{
    (void)number;
}

void gp_terminal_take(void)
{
    static const int signals[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGTSTP, SIGPIPE, SIGALRM,
                                  SIGUSR1, SIGUSR2, SIGXCPU, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE};
    has_keys = !tcgetattr(STDIN_FILENO, &before);
    for (size_t i = 0; i < GP_COUNT(signals); i++) {
        struct sigaction action;
        if (!sigaction(signals[i], NULL, &action) && action.sa_handler == SIG_DFL)
            sigaction(
                signals[i],
                &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER | SA_RESTART},
                NULL);
    }
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = on_resize, .sa_flags = SA_RESTART}, NULL);
    atexit(gp_terminal_give_back);
    enter();
}

int gp_terminal_height(void)
{
    struct winsize size;
    return !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row ? size.ws_row : USUAL_HEIGHT;
}

/* Each line is cleared only as it is drawn, and all go out at once, so that nothing flickers. */
void gp_terminal_show(const char *lines)
{
    char *frame = gp_format("\033[H");
    for (int row = 0, height = gp_terminal_height(); row < height; row++) {
        int size = (int)strcspn(lines, "\n");
        gp_append(&frame, "%s\033[K%.*s", row ? "\r\n" : "", size, lines);
        lines += size + (lines[size] == '\n');
    }
    fputs(frame, stdout);
    fflush(stdout);
    free(frame);
}

static long clock_ms(void)
{
    return (long)(gp_clock_ns(CLOCK_MONOTONIC) / GP_MS);
}

/* An arrow sends ESC [ A or ESC O A, which is read a byte at a time like any other key. */
static enum gp_key read_key(void)
{
    static char earlier[2];
    char key;
    if (read(STDIN_FILENO, &key, 1) != 1)
        return GP_KEY_QUIT;
    bool arrow = earlier[0] == '\033' && (earlier[1] == '[' || earlier[1] == 'O');
    earlier[0] = earlier[1];
    earlier[1] = key;
    return key == 'q' || key == 'Q'     ? GP_KEY_QUIT
           : key == (arrow ? 'A' : 'k') ? GP_KEY_UP
           : key == (arrow ? 'B' : 'j') ? GP_KEY_DOWN
                                        : GP_KEY_REDRAW;
}

enum gp_key gp_terminal_wait(int *milliseconds)
{
    long began = clock_ms();
    int ready = poll(&(struct pollfd){STDIN_FILENO, POLLIN}, has_keys, *milliseconds);
    long waited = clock_ms() - began;
    *milliseconds -= (int)GP_MIN(waited, *milliseconds);
    return ready > 0 ? read_key() : ready && *milliseconds ? GP_KEY_REDRAW : GP_KEY_TIMEOUT;
}
