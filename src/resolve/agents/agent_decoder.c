#include "resolve/agents/agent_decoder.h"

#include "base/text.h"

void agent_emit(struct resolver *resolver, struct record record, const uint64_t *numbers) {
    struct batch *batch = resolver_batch(resolver);
    record.first_value = (uint32_t)batch->values.count;
    for (const char *letter = record_shape(record.kind).values; *letter; letter++, numbers++) {
        const char *text =
            *letter == 't' ? dict_text(resolver_dict(resolver), (string_id)*numbers) : NULL;
        if (text)
            batch_add_text(batch, text, strlen(text));
        else
            vec_push(&batch->values, *numbers);
    }
    vec_push(&batch->records, record);
}

bool agent_owns_frame(const struct dict *dict, stack_id stack) {
    image_id image = dict_symbol_image(dict, dict_stack_symbol(dict, stack));
    return text_starts_with(dict_text(dict, dict->images.at[image].path), AGENT_IMAGE_PREFIX);
}
