#include "cli/message.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

static const uint64_t progress_delay_ns = 500 * NS_PER_MS, progress_step_ns = 100 * NS_PER_MS;
static uint64_t next_progress_ns;
static bool progress_is_drawn;

void message_progress(const char *doing, uint64_t done, uint64_t total) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
    if (!next_progress_ns)
        next_progress_ns = isatty(STDERR_FILENO) ? now_ns + progress_delay_ns : UINT64_MAX;
    if (now_ns < next_progress_ns)
        return;
    next_progress_ns = now_ns + progress_step_ns;
    progress_is_drawn = true;
    if (total)
        fprintf(stderr, "\rsonde: %s: %.0f %%\033[K", doing, 100.0 * (double)done / (double)total);
    else
        fprintf(stderr, "\rsonde: %s: %" PRIu64 "\033[K", doing, done);
}

void message_progress_end(void) {
    if (progress_is_drawn)
        fputs("\r\033[K", stderr);
    progress_is_drawn = false;
}

/* One write for the whole message, so that the ranks of a job do not mix their lines. */
static void say(const char *label, char *text) {
    AUTO(buffer_deinit) struct buffer out = {.stream = stderr};
    message_progress_end();
    buffer_printf(&out, "sonde: %s", label);
    for (char *rest = text; rest;) {
        text_append_printable(&out, strsep(&rest, "\n"));
        buffer_text(&out, rest ? "\n  " : "\n");
    }
    buffer_flush(&out);
}

PRINTF_LIKE(2, 0)
static void say_formatted(const char *label, const char *format, va_list arguments) {
    AUTO_FREE char *text = xvasprintf(format, arguments);
    say(label, text);
}

void message_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_formatted("", format, arguments);
    va_end(arguments);
}

void message_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_formatted("warning: ", format, arguments);
    va_end(arguments);
}

void message_error(struct error *error) {
    say("", error->message);
    error_destroy(error);
}

const struct console message_console = {message_note, message_warning, message_error,
                                        message_progress};
