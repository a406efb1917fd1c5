#include "resolve/runtimes/arch.h"
#include "support/check.h"

static uint32_t frame_left(const char *code, size_t size, size_t at) {
    struct unwind_window window = {0};
    memcpy(window.bytes + UNWIND_REACH - at, code, MIN(size, UNWIND_REACH + at));
    return runtime_arch_of(ARCH_X86_64)->hotspot->frame_left(&window);
}

#define LEFT_AT(code, at) frame_left(code, sizeof(code) - 1, at)

#define ADD_16 "\x48\x83\xc4\x10"
#define ADD_256 "\x48\x81\xc4\x00\x01\x00\x00"
#define POP "\x5d"
#define POLL "\x49\x3b\x67\x28"
#define BRANCH "\x0f\x87\x01\x00\x00\x00"
#define JUMP "\xe9\x96\x76\xad\xff"

TEST(a_frame_shrinks_through_a_return) {
    static const char code[] = ADD_16 POP POLL BRANCH "\xc3";
    assert_int_equal(LEFT_AT(code, 0), 0);
    assert_int_equal(LEFT_AT(code, 4), 16);
    assert_int_equal(LEFT_AT(code, 5), 8);
    assert_int_equal(LEFT_AT(code, 9), 8);
    assert_int_equal(LEFT_AT(code, 15), 8);
}

TEST(only_the_return_address_is_left_where_an_exception_is_passed_on) {
    assert_int_equal(LEFT_AT(ADD_16 POP JUMP, 5), 8);
    assert_int_equal(LEFT_AT(ADD_256 POP JUMP, 8), 8);
}

TEST(a_jump_within_a_method_leaves_its_frame_whole) {
    /* add $0x5d,%rax */
    assert_int_equal(LEFT_AT("\x48\x83\xc0\x5d" JUMP, 4), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_shrinks_through_a_return),
        cmocka_unit_test(only_the_return_address_is_left_where_an_exception_is_passed_on),
        cmocka_unit_test(a_jump_within_a_method_leaves_its_frame_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
