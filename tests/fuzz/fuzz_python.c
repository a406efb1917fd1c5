/* What a reader of Python's frames sends: the description of one code, and a stack of that code. */
#include "agent/python/reading.h"
#include "resolve/runtimes/python_decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static struct python_code code;
    struct cursor input = cursor_over(bytes, size);
    struct cursor stack = cursor_split(&input, cursor_u8(&input), 1);
    code.minor = cursor_u8(&input);
    code.name.size = code.file.size = cursor_u16(&input);
    code.name.width = code.file.width = cursor_u8(&input);
    size_t rest = MIN(input.left, sizeof code.name.bytes);
    for (size_t i = 0; i < rest; i++)
        code.name.bytes[i] = code.lines[i] = cursor_u8(&input);

    struct dict *dict = dict_create();
    AUTO(python_decoder_deinit) struct python_decoder decoder = {0};
    AUTO(vec_free) python_call_list calls = {0};
    python_decoder_add_code(&decoder,
                            cursor_over(&code, offsetof(struct python_code, lines) + rest));
    python_decoder_add_code(&decoder, cursor_over(bytes, size));
    if (python_decoder_read_stack(&decoder, dict, stack, &calls))
        vec_each (call, &calls)
            if (call->frame >= dict->frames.count)
                abort();
    dict_destroy(dict);
    return 0;
}
