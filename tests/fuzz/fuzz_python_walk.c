/* Any bytes, taken as the memory of each release of CPython, give frames or none in bounded time,
 * and the recorder can read what the walk sends. An address is an offset in the bytes. */
#include <string.h>

#include "agent/python/walk.h"
#include "resolve/runtimes/python_decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct cursor memory;
static struct python_decoder decoder;

static bool python_copy(struct python_walk *walk, uint64_t addr, void *ret, uint32_t size) {
    (void)walk;
    if (addr > memory.left || size > memory.left - addr)
        return false;
    memcpy(ret, memory.at + addr, size);
    return true;
}

static void python_repeat(struct python_walk *walk, uint32_t limit, python_step *step) {
    while (limit-- && step(walk))
        continue;
}

static bool python_send_code(struct python_walk *walk, uint32_t size) {
    python_decoder_add_code(&decoder, cursor_over(&walk->code, size));
    return true;
}

static uint64_t *python_described(struct python_walk *walk, uint32_t index) {
    static uint64_t forgetful;
    (void)walk, (void)index;
    forgetful = 0;
    return &forgetful;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static struct python_walk walk;
    memory = cursor_over(bytes, size);
    uint32_t minor = PYTHON_OLDEST + cursor_u8(&memory) % (PYTHON_NEWEST - PYTHON_OLDEST + 1);
    /* The offsets that later releases publish are outside bytes too. */
    uint64_t published[PYTHON_PUBLISHED_WORDS];
    memcpy(published, "xdebugpy", sizeof *published);
    for (size_t i = 1; i < COUNT_OF(published); i++)
        published[i] = minor >= 13 ? (uint64_t)(int8_t)cursor_u8(&memory) : 0;
    memset(&walk, 0, offsetof(struct python_walk, stack));
    if (!memory.left ||
        !python_layout_find(0x030000f0 | minor << 16, published, &walk.target.layout))
        return 0;

    struct dict *dict = dict_create();
    AUTO(vec_free) python_call_list calls = {0};
    decoder = (struct python_decoder){0};
    if (python_walk(&walk) &&
        python_decoder_read_stack(&decoder, dict,
                                  cursor_over(&walk.stack, python_stack_size(&walk)), &calls))
        vec_each (call, &calls)
            if (call->frame >= dict->frames.count)
                abort();
    python_decoder_deinit(&decoder);
    dict_destroy(dict);
    return 0;
}
