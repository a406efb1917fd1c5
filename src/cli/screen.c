#include "cli/screen.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/file.h"

enum {
    USUAL_HEIGHT = 24,
};

/* The other page, no cursor, and no wrapping of long lines. */
static const char take_over[] = "\033[?1049h\033[?25l\033[?7l",
                  give_back[] = "\033[?7h\033[?25h\033[?1049l";
static struct termios saved;
static volatile sig_atomic_t is_active, has_keys;

static void apply(bool taken) {
    struct termios mode = saved;
    if (taken) {
        mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        mode.c_cc[VMIN] = mode.c_cc[VTIME] = 0;
    }
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    file_write_all(STDOUT_FILENO, taken ? take_over : give_back, sizeof take_over - 1);
}

_Static_assert(sizeof take_over == sizeof give_back, "apply writes either with one length");

/* Lets the signal do what it would have done. It returns only after a suspension. */
static void step_aside(int number) {
    int saved_errno = errno;
    struct sigaction ours;
    if (is_active)
        apply(false);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(number);
    sigaction(number, &ours, NULL);
    if (is_active)
        apply(true);
    errno = saved_errno;
}

void screen_enter(void) {
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGTTIN, SIGTTOU};
    sigset_t spared;
    sigemptyset(&spared);
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        sigaddset(&spared, harmless[i]);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {.sa_handler = step_aside, .sa_flags = SA_NODEFER | SA_RESTART},
                         old;
        if (!sigismember(&spared, number) && !sigaction(number, NULL, &old) &&
            old.sa_handler != SIG_IGN)
            sigaction(number, &action, NULL);
    }
    has_keys = !tcgetattr(STDIN_FILENO, &saved);
    is_active = true;
    apply(true);
}

void screen_leave(void) {
    if (is_active)
        apply(false);
    is_active = false;
}

size_t screen_height(void) {
    struct winsize window;
    return !ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) && window.ws_row ? window.ws_row
                                                                       : USUAL_HEIGHT;
}

void screen_draw(const char *text, const char *footer) {
    AUTO(buffer_deinit) struct buffer out = {0};
    size_t height = screen_height();
    for (size_t row = 1; row < height; row++) {
        int length = (int)strcspn(text, "\n");
        buffer_printf(&out, "\033[%zuH\033[K%.*s", row, length, text);
        text += length + (text[length] != '\0');
    }
    buffer_printf(&out, "\033[%zuH\033[K\033[7m%s\033[m", height, footer);
    file_write_all(STDOUT_FILENO, out.at, out.count);
}

char screen_key(void) {
    char key = 0;
    return has_keys && read(STDIN_FILENO, &key, 1) == 1 ? key : 0;
}
