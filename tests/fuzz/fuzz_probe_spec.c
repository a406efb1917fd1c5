/* Any text as a probes file, as the arguments of an SDT note, and as the loader's cache. */
#include "capture/probes/library_path.h"
#include "capture/probes/near_names.h"
#include "capture/probes/probe_names.h"
#include "capture/probes/probe_operand.h"
#include "capture/probes/probe_spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void match(const char *pattern) {
    const struct named_function function = {
        .symbol = "_ZN1aIiE1fEPc", .full = "a<int>::f(char*)", .bare = "a<int>::f", .span = "f"};
    probe_names_match(&function, pattern);
    AUTO(near_names_deinit) struct near_names near = {.pattern = pattern};
    near_names_offer(&near, function.full);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO(probe_spec_list_free) probe_spec_list specs = {0};
    error_destroy(probe_spec_parse_file("probes", (const char *)data, size, &specs));
    vec_each (spec, &specs)
        match(spec->pattern);

    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO(vec_free) fetch_list fetches = {0};
    operand_parse_sdt(&(struct operand_place){ARCH_X86_64}, text, &fetches);
    operand_parse_sdt(&(struct operand_place){ARCH_AARCH64}, text, &fetches);
    vec_each (fetch, &fetches)
        fetch_number(fetch, cursor_over(data, size));

    AUTO(text_list_free) owned_text_list paths = {0};
    library_cache_find(cursor_over(data, size), "libc", &paths);
    return 0;
}
