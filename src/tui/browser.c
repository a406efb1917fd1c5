#include "tui/browser.h"

#include "analysis/query/filter_words.h"
#include "base/text.h"
#include "output/text/fit.h"
#include "tui/menu.h"
#include "tui/terminal.h"
#include "tui/text_pane.h"

enum {
    LEAST_WIDTH = 40, /* text is laid out for no less, and cut */
    MOST_SCREENS = 100,
};

static const char help[] =
    "Views\n"
    "  s  summary              f  functions            t  call tree\n"
    "  g  flame graph          v  any view of `sonde report`\n"
    "  i  functions with or without callees; tree and graph from the other end\n"
    "The function under the cursor\n"
    "  Enter or c  its callers and callees; on an image, its functions\n"
    "  a  its source and assembly\n"
    "  F  focus: only stacks with it      X  exclude: only stacks without it\n"
    "Filters\n"
    "  e  event    T  thread    R  rank    r  run    u  undo all filters\n"
    "Moving\n"
    "  Arrows or h j k l, Page Up and Down, Space, Home, End; > and < sideways\n"
    "  /  search    n  next    N  previous    z  in the graph, zoom in or out\n"
    "  Backspace, Esc or b  back to the screen before\n"
    "Other\n"
    "  p  the command that prints this screen; it is written again on leaving\n"
    "  q  quit\n";

struct screen {
    struct question question;
    struct pane *pane;
    char *function; /* that it was opened on; may be NULL */
    size_t width;   /* that its text was laid out for */
    /* A menu or the help has a title, and the question of the screen below it. */
    struct menu menu;
};

struct browser {
    const struct browser_request *request;
    struct answerer answerer;
    VEC(struct screen) screens;
    struct buffer message; /* shown until the next key */
    struct buffer sought;
    struct buffer *commands;
};

static void screen_deinit(struct screen *screen) {
    question_deinit(&screen->question);
    screen->pane->destroy(screen->pane);
    free(screen->function);
    menu_deinit(&screen->menu);
}

static void browser_deinit(struct browser *browser) {
    vec_each (screen, &browser->screens)
        screen_deinit(screen);
    vec_free(&browser->screens);
    answerer_deinit(&browser->answerer);
    buffer_deinit(&browser->message);
    buffer_deinit(&browser->sought);
}

static struct screen *present(const struct browser *browser) {
    return vec_last(&browser->screens);
}

static size_t text_width(void) {
    return MAX(terminal_columns(), LEAST_WIDTH);
}

/* Drawing */

/* Appends printable lines as wide as the terminal. */
static void wrap(const char *text, owned_text_list *ret) {
    AUTO(buffer_deinit) struct buffer clean = {0};
    text_append_printable(&clean, text);
    size_t width = MAX(terminal_columns(), 2);
    for (const char *at = buffer_string(&clean); *at;) {
        const char *start = at, *next = at;
        for (size_t used = 0;
             *next && (used += (size_t)abs(wcwidth(text_next_char(&next)))) <= width;)
            at = next;
        vec_push(ret, xstrndup(start, (size_t)(at - start)));
    }
}

static char *title_of(const struct browser *browser, const struct screen *screen) {
    const struct question *question = &screen->question;
    if (screen->menu.title)
        return xasprintf(" %s", screen->menu.title);
    struct view_options options = question_options(question, browser->request->options);
    const char *run =
        question->run == ALL_RUNS ? "all runs" : browser->request->runs[question->run]->label;
    return xasprintf(" %s%s - %s", question_is(question, "symbols") ? "functions" : question->view,
                     options.inclusive   ? ", with callees"
                     : options.bottom_up ? ", bottom-up"
                                         : "",
                     run);
}

static const char *hints_of(const struct screen *screen) {
    if (screen->menu.title)
        return screen->menu.choices.count ? " Enter choose  / search  Esc back" : " Esc back";
    if (question_is(&screen->question, VIEW_FLAME))
        return " Enter callers  z zoom  a source  F focus  X exclude  Esc back  ? help  q quit";
    return " Enter callers  f functions  t tree  g flame  a source  Esc back  ? help  q quit";
}

static void draw(struct browser *browser) {
    const struct screen *screen = present(browser);
    size_t rows = terminal_rows();
    AUTO(filter_deinit) struct filter filter = question_filter(&screen->question);
    AUTO(buffer_deinit) struct buffer words = {0};
    filter_words(&filter, &words);
    AUTO_FREE char *title = title_of(browser, screen);
    AUTO_FREE char *filters =
        xasprintf(" Filter:%s", words.count ? buffer_string(&words) : " none");
    AUTO(text_list_free) owned_text_list titles = {0}, above = {0}, below = {0};
    wrap(title, &titles);
    wrap(filters, &above);
    wrap(buffer_string(&browser->message), &below);
    size_t top = 1 + MIN(above.count, MAX(rows / 3, 1)), bottom = MIN(below.count, rows / 2);

    terminal_clear();
    screen->pane->draw(screen->pane, top, rows - MIN(rows, top + MAX(bottom, 1)));
    terminal_put(0, 0, SIZE_MAX, LOOK_REVERSE | LOOK_BOLD, titles.at[0]);
    for (size_t row = 1; row < top; row++)
        terminal_put(row, 0, SIZE_MAX, words.count ? LOOK_BOLD : LOOK_FAINT, above.at[row - 1]);
    if (above.count > top - 1)
        terminal_put(top - 1, terminal_columns() - 1, 1, LOOK_BOLD, "…");
    for (size_t i = 0; i < bottom; i++)
        terminal_put(rows - bottom + i, 0, SIZE_MAX, LOOK_BOLD, below.at[i]);
    if (!bottom)
        terminal_put(rows - 1, 0, SIZE_MAX, LOOK_REVERSE, hints_of(screen));
    terminal_show();
}

/* Screens */

static void push(struct browser *browser, struct screen screen) {
    if (browser->screens.count == MOST_SCREENS) { /* the first stays, to go back to */
        struct screen *second = &browser->screens.at[1];
        screen_deinit(second);
        memmove(second, second + 1, (--browser->screens.count - 1) * sizeof *second);
    }
    vec_push(&browser->screens, screen);
}

static void go_back(struct browser *browser) {
    if (browser->screens.count > 1)
        screen_deinit(&browser->screens.at[--browser->screens.count]);
}

static struct error *ask(struct browser *browser, const struct question *question,
                         const char *function) {
    struct pane *pane = NULL;
    TRY(answer(&browser->answerer, question, function, text_width(), &pane));
    push(browser, (struct screen){question_copy(question), pane,
                                  function ? xstrdup(function) : NULL, text_width()});
    return NULL;
}

/* The flame graph, the menus and the help fit any width as they are. */
static struct error *fit_width_of_terminal(struct browser *browser) {
    struct screen *screen = present(browser);
    if (screen->width == text_width() || screen->menu.title ||
        question_is(&screen->question, VIEW_FLAME))
        return NULL;
    screen->width = text_width();
    const char *function = screen->pane->subject(screen->pane).function;
    struct pane *pane = NULL;
    TRY(answer(&browser->answerer, &screen->question, function ? function : screen->function,
               screen->width, &pane));
    screen->pane->destroy(screen->pane);
    screen->pane = pane;
    return NULL;
}

static struct error *open_menu(struct browser *browser, menu_builder build) {
    struct menu menu = {0};
    struct error *error = build(&browser->answerer, &present(browser)->question, &menu);
    if (error)
        menu_deinit(&menu);
    else
        push(browser, (struct screen){question_copy(&present(browser)->question), menu_pane(&menu),
                                      .menu = menu});
    return error;
}

static struct error *choose(struct browser *browser) {
    const struct screen *screen = present(browser);
    AUTO(question_deinit)
    struct question question =
        question_copy(&screen->menu.choices.at[screen->pane->cursor].question);
    go_back(browser);
    screen = present(browser);
    return ask(browser, &question, screen->pane->subject(screen->pane).function);
}

/* Keys */

static struct error *show_view(struct browser *browser, const char *view, struct subject about) {
    const struct screen *screen = present(browser);
    AUTO_FREE char *function = about.function ? question_pattern(about.function) : NULL;
    /* Every image has its own [unknown]. */
    bool needs_image = about.image && (!about.function || *about.function == '[');
    AUTO_FREE char *image = needs_image ? question_pattern(about.image) : NULL;
    struct question question = screen->question;
    question.view = view;
    question.function = function;
    question.image = image;
    if (question.run == ALL_RUNS &&
        (question_is(&question, VIEW_FLAME) || question_is(&question, VIEW_SOURCE)))
        question.run = 0;
    return ask(browser, &question, screen->pane->subject(screen->pane).function);
}

/* A new focus replaces the old, as several would widen it. */
static struct error *narrow(struct browser *browser, struct subject subject, bool excludes) {
    bool is_library = subject.image && (strstr(subject.image, ".so") || *subject.image == '[');
    const char *name = subject.function ? subject.function : is_library ? subject.image : NULL;
    if (!name)
        return error_new("move to a function or a library first");
    AUTO(question_deinit) struct question question = question_copy(&present(browser)->question);
    if (!excludes)
        text_list_free(&question.filter.focus);
    vec_push(excludes ? &question.filter.excluded : &question.filter.focus, question_pattern(name));
    if (excludes && question.function && text_matches(question.function, name)) {
        free(question.function); /* nothing would be left to show */
        question.function = NULL;
        question.view = "symbols";
    }
    return ask(browser, &question, subject.function);
}

static struct error *vary(struct browser *browser, int key, struct subject subject) {
    struct question question = present(browser)->question;
    if (key == 'u')
        question.filter = (struct filter){0};
    else if (text_is_among(question.view, " summary symbols images "))
        question.inclusive ^= true;
    else if (text_is_among(question.view, " tree " VIEW_FLAME " "))
        question.bottom_up ^= true;
    else
        return error_new("i works on functions, images, the tree and the flame graph");
    return ask(browser, &question, subject.function);
}

static void tell_command(struct browser *browser) {
    const struct browser_request *request = browser->request;
    question_add_command(&browser->message, &present(browser)->question, &request->options,
                         &request->inputs, &request->source_dirs);
    if (request->symfs) {
        buffer_text(&browser->message, " --symfs");
        filter_words_add(&browser->message, request->symfs);
    }
    buffer_printf(browser->commands, "%s\n", buffer_string(&browser->message));
}

/* False if the user gives up. */
static bool read_sought(struct browser *browser) {
    struct buffer *sought = &browser->sought;
    for (sought->count = 0;;) {
        buffer_printf(&browser->message, "Search: %s_", buffer_string(sought));
        draw(browser);
        browser->message.count = 0;
        int key = terminal_key();
        if (key == PRESSED_ENTER || key == PRESSED_ESCAPE || key == PRESSED_HANG_UP)
            return key == PRESSED_ENTER && sought->count;
        if (key >= ' ' && key <= UINT8_MAX)
            buffer_char(sought, (char)key);
        while (key == PRESSED_BACKSPACE && sought->count &&
               (sought->at[--sought->count] & 0xc0) == 0x80)
            continue; /* the rest of a character's bytes */
    }
}

static struct error *search(struct browser *browser, int key) {
    struct pane *pane = present(browser)->pane;
    if ((key == '/' || !browser->sought.count) && !read_sought(browser))
        return NULL;
    const char *word = buffer_string(&browser->sought);
    return pane->find(pane, word, key == 'N') ? NULL
                                              : error_new("'%s' is not on this screen", word);
}

static struct error *press_on_view(struct browser *browser, int key) {
    const struct screen *screen = present(browser);
    struct subject subject = screen->pane->subject(screen->pane), nothing = {0};
    switch (key) {
    case 's':
        return show_view(browser, "summary", nothing);
    case 'f':
        return show_view(browser, "symbols", nothing);
    case 't':
        return show_view(browser, "tree", nothing);
    case 'g':
        return show_view(browser, VIEW_FLAME, nothing);
    case PRESSED_ENTER:
    case PRESSED_RIGHT:
    case 'c':
        if (!subject.function && !subject.image)
            return error_new("move to a function or an image first");
        return show_view(browser, subject.function ? "callers" : "symbols", subject);
    case 'a':
        return subject.function ? show_view(browser, VIEW_SOURCE, subject)
                                : error_new("move to a function first");
    case 'F':
    case 'X':
        return narrow(browser, subject, key == 'X');
    case 'i':
    case 'u':
        return vary(browser, key, subject);
    case 'v':
        return open_menu(browser, menu_of_views);
    case 'e':
        return open_menu(browser, menu_of_events);
    case 'T':
        return open_menu(browser, menu_of_threads);
    case 'R':
        return open_menu(browser, menu_of_ranks);
    case 'r':
        return open_menu(browser, menu_of_runs);
    case 'p':
        tell_command(browser);
        return NULL;
    case '?':
        push(browser, (struct screen){question_copy(&screen->question),
                                      text_pane_of_text(help, NULL), .menu = {"Keys"}});
        return NULL;
    default:
        return key <= UINT8_MAX ? error_new("that key does nothing; ? lists the keys") : NULL;
    }
}

static int usual_key(int key) {
    static const int others[][2] = {
        {'h', PRESSED_LEFT},
        {'j', PRESSED_DOWN},
        {'k', PRESSED_UP},
        {'l', PRESSED_RIGHT},
        {' ', PRESSED_PAGE_DOWN},
        {'b', PRESSED_ESCAPE},
        {PRESSED_BACKSPACE, PRESSED_ESCAPE},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (key == others[i][0])
            return others[i][1];
    return key;
}

static struct error *press(struct browser *browser, int key) {
    const struct screen *screen = present(browser);
    if (screen->pane->press(screen->pane, key))
        return NULL;
    if (key == '/' || key == 'n' || key == 'N')
        return search(browser, key);
    if (key == PRESSED_ESCAPE || key == PRESSED_LEFT) {
        go_back(browser);
        return NULL;
    }
    if (!screen->menu.title)
        return press_on_view(browser, key);
    return screen->menu.choices.count && (key == PRESSED_ENTER || key == PRESSED_RIGHT)
               ? choose(browser)
               : NULL;
}

static void converse(struct browser *browser) {
    draw(browser);
    for (int key; (key = usual_key(terminal_key())) != 'q' && key != PRESSED_HANG_UP;
         draw(browser)) {
        if (key != PRESSED_NOTHING)
            browser->message.count = 0;
        struct error *error = press(browser, key);
        error = error_first(error, fit_width_of_terminal(browser));
        if (error)
            buffer_text(&browser->message, error->message);
        error_destroy(error);
    }
}

struct error *browser_run(const struct browser_request *request, struct buffer *ret_commands) {
    AUTO(browser_deinit)
    struct browser browser = {
        request,
        {request->runs, request->run_count, request->options, request->source_dirs},
        .commands = ret_commands,
    };
    struct question first = {request->view, request->run_count > 1 ? ALL_RUNS : 0,
                             *request->runs[0]->filter};
    TRY(terminal_open());
    struct error *error = ask(&browser, &first, NULL);
    if (!error)
        converse(&browser);
    terminal_close();
    return error;
}
