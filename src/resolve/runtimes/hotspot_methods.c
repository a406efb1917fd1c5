#include "resolve/runtimes/hotspot_methods.h"

#include "base/text.h"
#include "resolve/runtimes/remote.h"
#include "resolve/runtimes/source_frame.h"

enum {
    WORD = 8,
    HAS_LINES = 1, /* among a ConstMethod's flags */
    LONG_PAIR = 0xff,
    LINE_TABLE_LIMIT = 1 << 18,
    SYMBOL_LIMIT = 2048,
};

static void method_deinit(struct java_method *method) {
    witness_deinit(&method->witness);
    free(method->name);
    free(method->file);
    vec_free(&method->lines);
}

void hotspot_methods_deinit(struct hotspot_methods *methods) {
    vec_each (method, &methods->known)
        method_deinit(method);
    map_free(&methods->known);
}

/* Java writes a character beyond U+FFFF as two surrogates, of three bytes each. To be freed. */
static char *from_modified_utf8(const uint8_t *text, size_t length) {
    struct buffer out = {0};
    for (const uint8_t *at = text; at < text + length; at++) {
        if (text + length - at < 6 || at[0] != 0xed || at[1] >> 4 != 0xa || at[3] != 0xed) {
            buffer_char(&out, (char)*at);
            continue;
        }
        text_append_char(&out, 0x10000 + ((at[1] & 0xfU) << 16 | (at[2] & 0x3fU) << 10 |
                                          (at[4] & 0xfU) << 6 | (at[5] & 0x3fU)));
        at += 5;
    }
    return buffer_string(&out);
}

/* To be freed. NULL if it is unreadable or no name. */
static char *read_symbol(const struct hotspot *vm, struct witness *witness, uint64_t symbol) {
    uint8_t text[SYMBOL_LIMIT];
    size_t length = hotspot_read(vm, symbol, VM_SYMBOL_LENGTH);
    if (length > sizeof text ||
        !witness_read(witness, vm->pid, symbol + vm->at[VM_SYMBOL_TEXT], text, length))
        return NULL;
    for (size_t i = 0; i < length; i++)
        if (text[i] < ' ')
            return NULL;
    return from_modified_utf8(text, length);
}

static char *read_constant(const struct hotspot *vm, struct witness *witness, uint64_t pool,
                           uint64_t index) {
    uint64_t symbol, slot = pool + vm->at[VM_POOL_HEADER_SIZE] + index * WORD;
    return index && witness_read(witness, vm->pid, slot, &symbol, sizeof symbol)
               ? read_symbol(vm, witness, symbol)
               : NULL;
}

static bool read_names(const struct hotspot *vm, uint64_t body, struct java_method *method) {
    struct witness *witness = &method->witness, unkept = {0};
    uint64_t pool = hotspot_witness(vm, witness, body, VM_BODY_POOL);
    AUTO_FREE char *name =
        read_constant(vm, witness, pool, hotspot_witness(vm, witness, body, VM_BODY_NAME));
    uint64_t class = hotspot_witness(vm, witness, pool, VM_POOL_CLASS);
    AUTO_FREE char *owner =
        read_symbol(vm, witness, hotspot_witness(vm, witness, class, VM_CLASS_NAME));
    if (!name || !owner)
        return false;
    /* The name of a hidden class, such as a lambda's, ends in an address that differs by run.
     * Before release 21, so does a lambda's number. */
    char *address = strstr(owner, "+0x"), *slash = strrchr(owner, '/');
    if (address)
        *address = '\0';
    char *lambda = address ? strstr(owner, "$$Lambda$") : NULL;
    if (lambda)
        lambda[strlen("$$Lambda")] = '\0';
    AUTO_FREE char *file = read_constant(vm, &unkept, pool, hotspot_read(vm, pool, VM_POOL_FILE));
    witness_deinit(&unkept);
    method->file =
        file ? xasprintf("%.*s%s", slash ? (int)(slash + 1 - owner) : 0, owner, file) : xstrdup("");
    for (char *at = owner; (at = strchr(at, '/'));)
        *at = '.';
    method->name = xasprintf("%s.%s", owner, name);
    return true;
}

static uint32_t signed_number(const struct hotspot *vm, struct cursor *stream) {
    uint32_t number = hotspot_number(vm, stream);
    return number >> 1 ^ -(number & 1);
}

/* The table follows the bytecodes. Most steps fit in a byte. */
static void read_lines(const struct hotspot *vm, uint64_t body, struct java_method *method) {
    uint64_t start = method->code + method->code_size;
    size_t size =
        MIN(body + hotspot_read(vm, body, VM_BODY_WORDS) * WORD - start, LINE_TABLE_LIMIT);
    AUTO_FREE uint8_t *bytes = xmalloc(size);
    if (!(hotspot_read(vm, body, VM_BODY_FLAGS) & HAS_LINES) ||
        !remote_read(vm->pid, start, bytes, size))
        return;
    struct cursor stream = cursor_over(bytes, size);
    struct java_line line = {0};
    for (uint8_t pair; (pair = cursor_u8(&stream));) {
        line.start += pair == LONG_PAIR ? signed_number(vm, &stream) : pair >> 3U;
        line.line += pair == LONG_PAIR ? signed_number(vm, &stream) : pair & 7U;
        vec_push(&method->lines, line);
    }
}

static bool read_method(const struct hotspot *vm, struct java_method *method) {
    uint64_t body = hotspot_witness(vm, &method->witness, method->key, VM_METHOD_BODY);
    if (!body || !read_names(vm, body, method))
        return false;
    method->code = body + vm->at[VM_BODY_HEADER_SIZE];
    method->code_size = hotspot_witness(vm, &method->witness, body, VM_BODY_CODE_SIZE);
    read_lines(vm, body, method);
    return true;
}

struct java_method *hotspot_methods_find(struct hotspot_methods *methods, uint64_t addr,
                                         uint64_t time_ns) {
    struct java_method *method = map_get(&methods->known, addr);
    if (!method || !witness_holds(&method->witness, methods->vm->pid, time_ns)) {
        struct java_method fresh = {addr};
        if (addr && addr % WORD == 0 && read_method(methods->vm, &fresh)) {
            if (method && strcmp(method->name, fresh.name) != 0)
                witness_succeed(&fresh.witness, &method->witness, time_ns);
            method = map_put(&methods->known, addr);
            method_deinit(method);
            *method = fresh;
        } else {
            method_deinit(&fresh);
            if (method)
                witness_outlive(&method->witness);
        }
    }
    return method && !witness_is_in_doubt(&method->witness, time_ns) ? method : NULL;
}

frame_id hotspot_methods_frame(struct hotspot_methods *methods, struct java_method *method,
                               uint32_t index) {
    struct java_line *best = &method->no_line;
    index = index == BYTECODE_ENTRY ? 0 : index;
    vec_each (line, &method->lines)
        if (index != BYTECODE_UNKNOWN && line->start <= index && line->start >= best->start)
            best = line;
    if (!best->frame)
        best->frame =
            source_frame(methods->dict, methods->image, method->name, method->file, best->line);
    return best->frame;
}
