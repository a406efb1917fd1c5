#include "tui/terminal.h"

#include <errno.h>
#include <signal.h>
#include <termios.h>

#include "base/text.h"
#include "output/text/text_style.h"
#include "tui/curses_library.h"

enum {
    ESCAPE_DELAY_MS = 25,
    PAIR_RED = 1,
    PAIR_YELLOW,
};

static struct {
    struct curses curses;
    SCREEN *screen;
    WINDOW *window;
    FILE *keys;
    struct termios modes;
    bool has_colour;
    sigset_t caught;
} terminal;

struct error *terminal_check(void) {
    return curses_library_load(&terminal.curses);
}

/* POSIX does not promise that endwin works here, but ncurses's own handlers rely on it too. */
static void restore_and_die(int number) {
    tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
    terminal.curses.endwin();
    raise(number);
}

/* ncurses itself sees to SIGTSTP and SIGWINCH, and leaves alone the signals that have a handler. */
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND}, old;
    sigfillset(&action.sa_mask);
    sigemptyset(&terminal.caught);
    for (int number = 1; number < NSIG; number++) {
        bool is_fatal = number != SIGCHLD && number != SIGCONT && number != SIGURG &&
                        number != SIGWINCH && number != SIGTSTP && number != SIGTTIN &&
                        number != SIGTTOU;
        if (is_fatal && !sigaction(number, NULL, &old) && old.sa_handler == SIG_DFL &&
            !sigaction(number, &action, NULL))
            sigaddset(&terminal.caught, number);
    }
}

static void begin_colour(void) {
    const struct curses *curses = &terminal.curses;
    const char *unwanted = getenv("NO_COLOR");
    terminal.has_colour = !(unwanted && *unwanted) && curses->has_colors() &&
                          curses->start_color() == OK && curses->use_default_colors() == OK &&
                          curses->init_pair(PAIR_RED, COLOR_RED, -1) == OK &&
                          curses->init_pair(PAIR_YELLOW, COLOR_YELLOW, -1) == OK;
}

struct error *terminal_open(void) {
    const struct curses *curses = &terminal.curses;
    TRY(terminal_check());
    terminal.keys = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!terminal.keys || tcgetattr(STDOUT_FILENO, &terminal.modes))
        return error_errno("cannot use the terminal");
    /* With these set, ncurses would keep one size whatever the window does. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    catch_signals();
    terminal.screen = curses->newterm(NULL, stdout, terminal.keys);
    terminal.window =
        terminal.screen && curses->tigetstr("cup") ? curses->newwin(0, 0, 0, 0) : NULL;
    if (!terminal.window) {
        terminal_close();
        const char *name = getenv("TERM");
        return error_new("cannot draw on a terminal of type '%s'; set TERM, or use `sonde report`",
                         name ? name : "");
    }
    curses->cbreak();
    curses->noecho();
    curses->keypad(terminal.window, true);
    curses->curs_set(0);
    curses->set_escdelay(ESCAPE_DELAY_MS);
    begin_colour();
    return NULL;
}

void terminal_close(void) {
    if (terminal.screen)
        terminal.curses.endwin();
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&terminal.caught, number) == 1)
            signal(number, SIG_DFL);
    if (terminal.screen)
        terminal.curses.delscreen(terminal.screen);
    if (terminal.keys != stdin)
        fclose(terminal.keys);
}

size_t terminal_rows(void) {
    return (size_t)terminal.curses.getmaxy(terminal.window);
}

size_t terminal_columns(void) {
    return (size_t)terminal.curses.getmaxx(terminal.window);
}

void terminal_clear(void) {
    terminal.curses.werase(terminal.window);
}

static void set_look(unsigned look) {
    attr_t attributes = (look & LOOK_BOLD ? A_BOLD : 0) | (look & LOOK_FAINT ? A_DIM : 0) |
                        (look & LOOK_REVERSE ? A_REVERSE : 0);
    if (terminal.has_colour && look & (LOOK_RED | LOOK_YELLOW))
        attributes |= NCURSES_BITS(look & LOOK_RED ? PAIR_RED : PAIR_YELLOW, 0);
    terminal.curses.wattrset(terminal.window, (int)attributes);
}

/* Steps over an ink, if one is at `*text`. */
static bool read_ink(const char **text, unsigned *ret_look) {
    static const struct {
        const char *code;
        unsigned look;
    } inks[] = {{"\033[m", 0},
                {"\033[" INK_BOLD "m", LOOK_BOLD},
                {"\033[" INK_FAINT "m", LOOK_FAINT},
                {"\033[" INK_RED "m", LOOK_RED},
                {"\033[" INK_YELLOW "m", LOOK_YELLOW}};
    for (size_t i = 0; **text == '\033' && i < COUNT_OF(inks); i++) {
        if (text_starts_with(*text, inks[i].code)) {
            *text += strlen(inks[i].code);
            *ret_look = inks[i].look;
            return true;
        }
    }
    return false;
}

void terminal_put(size_t row, size_t column, size_t width, unsigned look, const char *text) {
    const struct curses *curses = &terminal.curses;
    if (curses->wmove(terminal.window, (int)row, (int)column) == ERR)
        return;
    size_t room = MIN(width, terminal_columns() - column);
    set_look(look);
    for (unsigned ink; *text;) {
        if (read_ink(&text, &ink)) {
            set_look(look & LOOK_REVERSE ? look : look | ink);
            continue;
        }
        const char *start = text;
        int needed = wcwidth(text_next_char(&text));
        if ((size_t)abs(needed) > room)
            break;
        curses->waddnstr(terminal.window, needed < 0 ? "?" : start,
                         needed < 0 ? 1 : (int)(text - start));
        room -= (size_t)abs(needed);
    }
    set_look(look);
    while (room--)
        curses->waddnstr(terminal.window, " ", 1);
}

void terminal_show(void) {
    terminal.curses.wrefresh(terminal.window);
}

int terminal_key(void) {
    static const int keys[][2] = {
        {KEY_UP, PRESSED_UP},         {KEY_DOWN, PRESSED_DOWN},
        {KEY_LEFT, PRESSED_LEFT},     {KEY_RIGHT, PRESSED_RIGHT},
        {KEY_PPAGE, PRESSED_PAGE_UP}, {KEY_NPAGE, PRESSED_PAGE_DOWN},
        {KEY_HOME, PRESSED_HOME},     {KEY_END, PRESSED_END},
        {KEY_ENTER, PRESSED_ENTER},   {'\n', PRESSED_ENTER},
        {'\r', PRESSED_ENTER},        {KEY_BACKSPACE, PRESSED_BACKSPACE},
        {'\b', PRESSED_BACKSPACE},    {'\177', PRESSED_BACKSPACE},
        {'\033', PRESSED_ESCAPE},
    };
    errno = 0;
    int key = terminal.curses.wgetch(terminal.window);
    if (key == ERR)
        return errno == EINTR ? PRESSED_NOTHING : PRESSED_HANG_UP;
    if (key == '\f')
        terminal.curses.clearok(terminal.window, true);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (key == keys[i][0])
            return keys[i][1];
    return key > UINT8_MAX || key == '\f' ? PRESSED_NOTHING : key;
}
