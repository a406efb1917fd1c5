#include "model/dict.h"
#include "support/check.h"

enum {
    STACKS = 4000,
    FRAMES = 4,
};

TEST(a_stack_has_one_id_however_it_was_added) {
    struct dict *dict = dict_create();
    static stack_id truth[STACKS][FRAMES];
    truth[0][FRAME_TRUNCATED] = STACK_TRUNCATED;
    uint64_t seed = 5;
    for (stack_id parent = 0; dict->stacks.count < STACKS;) {
        frame_id frame = 1 + random_next(&seed) % (FRAMES - 1);
        stack_id *known = &truth[parent][frame], fresh = (stack_id)dict->stacks.count;
        bool appends = !*known && random_next(&seed) % 2;
        stack_id id = (appends ? dict_append_stack : dict_add_stack)(dict, parent, frame);
        assert_int_equal(id, *known ? *known : fresh);
        assert_int_equal(dict_stack_parent(dict, id), parent);
        *known = id;
        parent = random_next(&seed) % 4 ? id : random_next(&seed) % dict->stacks.count;
    }
    assert_int_equal(dict_add_stack(dict, 0, 0), 0);
    dict_destroy(dict);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_has_one_id_however_it_was_added),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
