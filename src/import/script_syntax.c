#include "import/script_syntax.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "import/script_extras.h"

enum {
    PERIOD_WIDTH = 10,
    ADDRESS_WIDTH = 16,
    GUEST_WIDTH = 8,
    HEAD_WORDS = 16, /* the time or the event is among this many */
    PERF_TIME_DIGITS = 6,
};

/* Heads */

bool script_parse_ids(struct slice word, const char *separator, int32_t *pid, int32_t *tid) {
    struct slice first, second;
    int32_t ids[2];
    if (!slice_split(word, separator, &first, &second) || !slice_to_id(first, &ids[0]) ||
        !slice_to_id(second, &ids[1]))
        return false;
    *pid = ids[0];
    *tid = ids[1];
    return true;
}

/* The number of digits after the point of "SECONDS.FRACTION:"; 0 for any other word. */
static size_t parse_time(struct slice word, uint64_t *ret) {
    struct slice whole, fraction;
    uint64_t seconds, part;
    if (!slice_cut_suffix(&word, ":") || !slice_split(word, ".", &whole, &fraction) ||
        fraction.length > 9 || !slice_to_decimal(whole, &seconds) ||
        !slice_to_decimal(fraction, &part) || seconds >= INT64_MAX / NS_PER_S)
        return 0;
    for (size_t digits = fraction.length; digits < 9; digits++)
        part *= 10;
    *ret = seconds * NS_PER_S + part;
    return fraction.length;
}

static bool parse_cpu(struct slice word, uint32_t *ret) {
    uint64_t cpu;
    if (!slice_cut_prefix(&word, "[") || !slice_cut_suffix(&word, "]"))
        return false;
    bool unknown = slice_cut_prefix(&word, "-");
    if (!slice_to_decimal(word, &cpu) || word.length + unknown < 2 || cpu > UINT16_MAX)
        return false;
    *ret = unknown ? UINT32_MAX : (uint32_t)cpu;
    return true;
}

static bool consists_of(struct slice word, const char *bytes) {
    for (size_t i = 0; i < word.length; i++)
        if (!strchr(bytes, word.at[i]))
            return false;
    return word.length;
}

static bool is_id_or_cpu(struct slice word) {
    int32_t pid, tid;
    uint32_t cpu;
    return slice_to_id(word, &tid) || script_parse_ids(word, "/", &pid, &tid) ||
           parse_cpu(word, &cpu);
}

/* Drops -F misc and -F tod, which stand between the CPU and the time. */
static struct slice without_extras(struct slice text) {
    struct slice rest = text;
    struct slice word = slice_cut_last_word(&rest);
    if (word.length > 8 && word.at[2] == ':' && consists_of(word, "0123456789:.")) {
        if (!consists_of(slice_cut_last_word(&rest), "0123456789-"))
            return text;
        text = rest;
        word = slice_cut_last_word(&rest);
    }
    struct slice before = rest;
    bool is_misc = word.length && word.at[0] > '9' && consists_of(word, "KUHGgMESp") &&
                   is_id_or_cpu(slice_cut_last_word(&before));
    return is_misc ? rest : text;
}

/* "COMM PID/TID [CPU]", from the right, as only the name is of unknown length. */
static void parse_task(struct slice text, struct script_head *head) {
    struct slice rest = text = without_extras(text);
    struct slice word = slice_cut_last_word(&rest);
    if (parse_cpu(word, &head->cpu)) {
        text = rest;
        word = slice_cut_last_word(&rest);
    }
    if (slice_to_id(word, &head->tid) || script_parse_ids(word, "/", &head->pid, &head->tid))
        text = rest;
    head->comm = slice_trim(text);
}

/* The same with a period behind it and no time between them. */
static void parse_task_and_period(struct slice text, struct script_head *head) {
    struct slice rest = text;
    struct slice word = slice_cut_last_word(&rest);
    struct slice before = rest;
    struct slice previous = slice_cut_last_word(&before);
    size_t width = (size_t)(slice_end(word) - slice_end(previous));
    /* Text whose columns were not kept has a period if the ids are complete without it. */
    bool follows_ids =
        is_id_or_cpu(previous) &&
        (slice_ends_in(previous, ']') ? is_id_or_cpu(slice_cut_last_word(&before))
                                      : memchr(previous.at, '/', previous.length) != NULL);
    head->has_period = (width >= PERIOD_WIDTH + (previous.length > 0) || follows_ids) &&
                       slice_to_decimal(word, &head->period);
    parse_task(head->has_period ? rest : text, head);
}

/* Takes the event, if one starts `text`, and leaves the remainder in `rest`. */
static void parse_event(struct slice text, struct script_head *head) {
    head->rest = text;
    struct slice word = slice_cut_word(&text);
    if (slice_is(word, "raw")) /* raw 0x1c2: */
        word = slice_between(word.at, slice_end(slice_cut_word(&text)));
    head->is_record = slice_cut_prefix(&word, "PERF_RECORD_");
    if (head->is_record) {
        size_t length = 0;
        while (length < word.length && word.at[length] != '(' && word.at[length] != ':')
            length++;
        head->event = (struct slice){word.at, length};
        head->rest = slice_between(word.at + length, slice_end(text));
    } else if (slice_cut_suffix(&word, ":")) {
        head->event = word;
        head->rest = text;
    }
}

/* A name such as "v1.5: x" must not be taken for the time, so perf's own precision wins. */
static struct slice find_time(struct slice line, uint64_t *time_ns) {
    struct slice found = {0}, previous = {0};
    for (int i = 0; i < HEAD_WORDS && line.length; i++) {
        struct slice word = slice_cut_word(&line);
        uint64_t value;
        size_t digits = slice_ends_in(word, ':') ? parse_time(word, &value) : 0;
        if (digits >= PERF_TIME_DIGITS || (digits && !found.length && is_id_or_cpu(previous))) {
            found = word;
            *time_ns = value;
        }
        if (digits >= PERF_TIME_DIGITS)
            break;
        previous = word;
    }
    return found;
}

/* Likewise a name may end in a colon, so a word that follows a number wins. */
static struct slice find_event(struct slice line) {
    struct slice found = {0}, previous = {0};
    for (int i = 0; i < HEAD_WORDS && line.length; i++) {
        struct slice word = slice_cut_word(&line), name = word;
        if (slice_cut_prefix(&name, "PERF_RECORD_"))
            return word;
        if (word.length > 1 && slice_ends_in(word, ':')) {
            if (is_id_or_cpu(previous) || consists_of(previous, "0123456789"))
                return word;
            found = found.length ? found : word;
        }
        previous = word;
    }
    return found;
}

/* The last hexadecimal word that fills an address's column, with the blanks before it. */
static const char *find_address(struct slice text) {
    const char *found = NULL;
    while (text.length) {
        const char *column = text.at;
        struct slice word = slice_cut_word(&text);
        uint64_t addr;
        if (text.at - column > ADDRESS_WIDTH && slice_to_hex(word, &addr))
            found = column;
    }
    return found;
}

static void parse_timed(struct slice line, struct slice time, struct script_head *head) {
    parse_task(slice_between(line.at, time.at), head);
    struct slice text = slice_between(slice_end(time), slice_end(line)), rest = text;
    struct slice word = slice_cut_word(&rest);
    /* An address may have no letters, but its column is wider. */
    bool is_address = rest.at - text.at > ADDRESS_WIDTH && find_address(text) == text.at;
    head->has_period = !is_address && slice_to_decimal(word, &head->period);
    parse_event(head->has_period ? rest : text, head);
    head->has_time = head->is_certain = true;
}

/* Tells "java 3244 cycles:" from "we saw 12 problems:". */
static bool is_prose(struct slice event) {
    static const char *const events[] = {"cycles", "instructions", "branches",
                                         "faults", "cs",           "migrations"};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (slice_is(event, events[i]))
            return false;
    for (size_t i = 0; i < event.length; i++)
        if (!isalpha((unsigned char)event.at[i]))
            return false;
    return true;
}

/* Drops "VM:PID" or "VCPU:N", which -F machine_pid and -F vcpu put first. */
static struct slice without_guest(struct slice line, const char *label) {
    struct slice rest = line;
    uint64_t number;
    bool has_label = slice_cut_prefix(&rest, label) &&
                     slice_to_decimal(slice_cut_word(&rest), &number) &&
                     rest.at - line.at >= GUEST_WIDTH && slice_cut_prefix(&rest, " ");
    return has_label ? rest : line;
}

void script_parse_head(struct slice line, struct script_head *ret) {
    line = without_guest(without_guest(line, "VM:"), "VCPU:");
    *ret = (struct script_head){.pid = -1, .tid = -1, .cpu = UINT32_MAX};
    struct slice time = find_time(line, &ret->time_ns);
    if (time.length) {
        parse_timed(line, time, ret);
        return;
    }
    struct slice plain = script_before_labelled_extras(line);
    struct slice event = find_event(plain);
    const char *split = event.length ? event.at : find_address(plain);
    if (!split)
        split = slice_end(plain);
    parse_task_and_period(slice_between(line.at, split), ret);
    parse_event(slice_between(split, slice_end(line)), ret);
    bool has_numbers = ret->pid != -1 || ret->cpu != UINT32_MAX || ret->has_period;
    ret->is_certain = ret->is_record || (ret->event.length && ret->comm.length && ret->tid != -1 &&
                                         (has_numbers || !is_prose(ret->event)));
}

/* Frames */

struct slice script_from_last_address(struct slice text) {
    const char *column = find_address(text);
    return slice_between(column ? column : slice_end(text), slice_end(text));
}

struct slice script_cut_frame(struct slice *rest, bool needs_column) {
    const char *column = find_address(*rest);
    struct slice frame = slice_between(column ? column : rest->at, slice_end(*rest));
    struct slice after = frame;
    uint64_t addr;
    if (!slice_to_hex(slice_cut_word(&after), &addr) ||
        (needs_column && (!column || !slice_trim(after).length)))
        return (struct slice){0};
    *rest = slice_between(rest->at, frame.at);
    return frame;
}

/* The bracket that the one at the end of `text` closes, if it starts a word. */
static const char *find_opening(struct slice text) {
    size_t depth = 0;
    if (!slice_ends_in(text, ')'))
        return NULL;
    for (size_t i = text.length; i--;) {
        depth += text.at[i] == ')';
        if (text.at[i] == '(' && !--depth)
            return i && slice_is_blank(text.at[i - 1]) ? text.at + i : NULL;
    }
    return NULL;
}

/* Both a symbol and a path may hold brackets, and registers or branches may follow. */
static struct slice cut_image(struct slice *text) {
    const char *opening = find_opening(*text);
    struct slice symbol, image, extra;
    if (opening) {
        image = slice_between(opening + 1, slice_end(*text) - 1);
        *text = slice_between(text->at, opening);
        return image;
    }
    if (!slice_split(*text, " (/", &symbol, &image) && !slice_split(*text, " ([", &symbol, &image))
        return (struct slice){0};
    image = slice_between(image.at - 1, slice_end(image));
    if (!slice_split(image, ") ", &image, &extra) && !slice_cut_suffix(&image, ")"))
        return (struct slice){0};
    *text = symbol;
    return image;
}

static bool cut_offset(struct slice *name, uint64_t *ret) {
    struct slice bare, digits;
    if (!slice_split_last(*name, "+0x", &bare, &digits) || !slice_to_hex(digits, ret))
        return false;
    *name = bare;
    return true;
}

bool script_parse_frame(struct slice line, struct script_frame *ret) {
    *ret = (struct script_frame){0};
    bool has_tab = line.length && line.at[0] == '\t';
    line = slice_trim(line);
    struct slice word = slice_cut_word(&line);
    slice_cut_prefix(&word, "0x");
    bool has_addr = slice_to_hex(word, &ret->addr);
    ret->image = cut_image(&line);
    ret->symbol = slice_trim(line);
    uint64_t offset;
    cut_offset(&ret->image, &offset);
    if (cut_offset(&ret->symbol, &offset))
        ret->start = ret->addr - offset;
    ret->is_inlined = slice_is(ret->image, "inlined");
    if (ret->is_inlined || slice_is(ret->image, "[unknown]") || slice_is(ret->image, "unknown"))
        ret->image.length = 0;
    if (slice_is(ret->symbol, "[unknown]"))
        ret->symbol.length = 0;
    /* Programs that imitate perf may put anything in the address's place. */
    return has_addr || (has_tab && ret->image.length && ret->symbol.length);
}

bool script_parse_source(struct slice line, struct script_source *ret) {
    *ret = (struct script_source){0};
    if (!slice_cut_prefix(&line, "  ") || !line.length || slice_is_blank(line.at[0]) ||
        find_address(line))
        return false;
    ret->is_inlined = slice_cut_suffix(&line, " (inlined)");
    struct slice file, digits;
    uint64_t number;
    slice_split_last(line, " (discriminator ", &line, &digits);
    if (slice_split_last(line, ":", &file, &digits) && slice_to_decimal(digits, &number)) {
        if (number && number <= UINT32_MAX && !slice_is(file, "??"))
            *ret = (struct script_source){file, (uint32_t)number, ret->is_inlined};
        return true;
    }
    /* Without line tables perf prints IMAGE[ADDRESS] or SYMBOL+OFFSET. */
    return slice_ends_in(line, ']') || slice_ends_in(line, '?') ||
           (slice_split_last(line, "+", &file, &digits) && slice_to_decimal(digits, &number));
}
