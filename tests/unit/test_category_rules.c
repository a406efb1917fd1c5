#include "analysis/categories/owners.h"
#include "support/check.h"
#include "support/fake_run.h"

#define MAIN "_start;libc.so.6!__libc_start_main;libc.so.6!__libc_start_call_main;main;"
#define THREAD "libc.so.6!clone3;libc.so.6!start_thread;"
#define STATIC_MAIN "_start;__libc_start_main;__libc_start_call_main;main;"

struct example {
    const char *category, *frames;
};

/* Functions named "?" are the nameless ones of a stripped library. */
static void check(const char *user_rules, enum attribution attribution,
                  const struct example *examples, size_t count) {
    AUTO(category_rules_deinit) struct category_rules rules = {0};
    assert_ok(category_rules_parse(&rules, user_rules, strlen(user_rules)));
    assert_ok(category_rules_load(&rules, &(text_list){0}));
    for (const struct example *example = examples; example < examples + count; example++) {
        struct dict *dict = dict_create();
        dict_add_image(dict, "/lib/libc.so.6", NULL, IMAGE_LIBRARY);
        stack_id stack = fake_stack(dict, example->frames);
        vec_each (symbol, &dict->symbols)
            if (!strcmp(dict_text(dict, symbol->name), "?"))
                symbol->kind = SYMBOL_RANGE;
        AUTO_FREE struct owner *owners = owners_find(dict, &rules, attribution);
        const char *found = category_name(&rules, owners[stack].category);
        if (strcmp(found, example->category) != 0)
            fail_msg("%s is %s, not %s", example->frames, found, example->category);
        dict_destroy(dict);
    }
}

#define CHECK(user_rules, attribution, ...)                                                        \
    do {                                                                                           \
        static const struct example examples[] = {__VA_ARGS__};                                    \
        check(user_rules, attribution, examples, COUNT_OF(examples));                              \
    } while (0)

TEST(a_runtime_owns_the_services_that_it_calls_but_not_the_programs_code) {
    CHECK(
        "", ATTRIBUTE_OWNER,
        {"MPI", MAIN "libmpi.so.40!PMPI_Wait;libopen-pal.so.40!?;libc.so.6!sched_yield;[kernel]!x"},
        {"MPI", MAIN "libmpi.so.40!PMPI_Send;mca_btl_vader.so!?;libc.so.6!process_vm_readv"},
        {"MPI", MAIN "libmpi.so.40!PMPI_Init;libhwloc.so.15!?;libc.so.6!read;[kernel]!x"},
        {"Others", MAIN "libhwloc.so.15!?"}, {"Binary", MAIN "libmpi.so.40!PMPI_Reduce;my_op"},
        {"MPI", MAIN "libmpich.so.12!?;libucp.so.0!?;libc.so.6!memcpy"},
        {"MPI", MAIN "libmkl_scalapack_lp64.so!pdgemm_;libmpi_cray.so.12!?"},
        {"OMP", THREAD "libomp.so.5!?;libc.so.6!pthread_mutex_lock"},
        {"Binary", THREAD "libgomp.so.1!?;main._omp_fn.0"},
        {"Memory", THREAD "libgomp.so.1!?;main._omp_fn.0;libc.so.6!malloc"},
        {"Math", THREAD "libiomp5.so!?;libmkl_avx2.so.2!?;libc.so.6!memset"},
        {"Math", MAIN "libopenblasp-r0.3.21.so!?"}, {"Math", MAIN "libm-2.28.so!?"},
        {"TBB", THREAD "libtbb.so.12.8!?;libc.so.6!sched_yield"},
        {"Binary", THREAD "libtbb.so.12!?;tbb::detail::d1::start_for<main::$_0>::execute"},
        {"Others", MAIN "libmagic.so.1!?"}, {"Others", MAIN "libcrypto.so.3!?"});
}

TEST(pasted_rules_may_have_no_break_spaces) {
    CHECK("Math\u00a0library libone*\u00a0libtwo*", ATTRIBUTE_OWNER, {"Math", MAIN "libtwo.so!f"});
}

TEST(the_libc_function_that_was_called_decides) {
    CHECK("", ATTRIBUTE_OWNER, {"IO", MAIN "libc.so.6!__GI___libc_write;[kernel]!vfs_write"},
          {"IO", MAIN "libc.so.6!_IO_fwrite;libc.so.6!?;libc.so.6!memcpy"},
          {"IO", MAIN "libc.so.6!___fprintf_chk;libc.so.6!strlen"},
          {"IO", MAIN "libc.so.6!__read_nocancel"}, {"IO", MAIN "libhdf5.so!?;libc.so.6!memcpy"},
          {"String", MAIN "libc.so.6!__strlen_avx2"}, {"String", MAIN "libc.so.6!__isoc99_sscanf"},
          {"String", MAIN "libc.so.6!__GI_____strtod_l_internal"},
          {"Memory", MAIN "libc.so.6!__memmove_avx_unaligned_erms;[kernel]!asm_exc_page_fault"},
          {"Memory", MAIN "libc.so.6!__memcpy_sve"}, {"Memory", MAIN "memcpy@plt"},
          {"Math", MAIN "sin@plt"}, {"MPI", MAIN "MPI_Send@plt"}, {"Binary", MAIN "solve@plt"},
          {"Memory", MAIN "libstdc++.so.6!_Znwm;libc.so.6!malloc;libc.so.6!?"},
          {"Memory", MAIN "libjemalloc.so.2!?;libc.so.6!pthread_mutex_lock"},
          {"Memory", MAIN "libtbbmalloc.so.2!?"},
          {"Pthread", MAIN "libc.so.6!___pthread_mutex_lock;libc.so.6!?;[kernel]!futex_wait"},
          {"Pthread", MAIN "libpthread-2.28.so!pthread_cond_wait@@GLIBC_2.3.2"},
          {"System", MAIN "[kernel]!asm_exc_page_fault;[kernel]!memset"},
          {"Pthread", MAIN "libpthread.so.0!?"}, {"IO", MAIN "libpthread.so.0!__write_nocancel"},
          {"System", MAIN "libc.so.6!qsort_r;libc.so.6!memcpy"},
          {"System", MAIN "ld-linux-x86-64.so.2!_dl_fixup;ld-linux-x86-64.so.2!strcmp"},
          {"Binary", MAIN "libc.so.6!qsort_r;compare"});
}

TEST(frames_that_start_a_thread_decide_nothing) {
    CHECK("", ATTRIBUTE_OWNER, {"Memory", THREAD "libc.so.6!memset"},
          {"IO", "libc.so.6!?;libc.so.6!?;libc.so.6!read"}, {"System", THREAD "[kernel]!x"},
          {"Memory", "[truncated];libc.so.6!_int_malloc"}, {"String", "libc.so.6!strchr"},
          {"System", "libc.so.6!?"}, {"Others", "[truncated]"});
}

TEST(static_links_go_by_reserved_names) {
    CHECK("", ATTRIBUTE_OWNER, {"MPI", STATIC_MAIN "PMPI_Wait;progress_test;sched_yield"},
          {"OMP", STATIC_MAIN "GOMP_parallel;gomp_team_barrier_wait_end"},
          {"Binary", STATIC_MAIN "GOMP_parallel;main._omp_fn.0"},
          {"Binary", STATIC_MAIN "__kmp_invoke_microtask;__omp_outlined__1"},
          {"Math", STATIC_MAIN "dgemm_;inner_thread"}, {"Math", STATIC_MAIN "__sin_fma"},
          {"IO", STATIC_MAIN "_IO_fwrite;buffered_helper"}, {"IO", STATIC_MAIN "read"},
          {"Binary", STATIC_MAIN "read;__restore_rt;on_alarm"},
          {"Binary", STATIC_MAIN "__read_MOD_input"}, {"Binary", STATIC_MAIN "read_input"},
          {"Binary", STATIC_MAIN "strip_spaces"}, {"System", STATIC_MAIN "__getppid"},
          {"TBB", STATIC_MAIN "_ZN3tbb6detail2r15arena7processERNS1_11thread_dataE"});
}

TEST(the_programs_look_alikes_stay_its_own) {
    CHECK("", ATTRIBUTE_OWNER, {"Binary", MAIN "mpi_hyb"}, {"Binary", MAIN "compute_omp_sum"},
          {"Binary", MAIN "my_read"}, {"Binary", MAIN "kmp_search"}, {"Binary", MAIN "send"},
          {"Binary", MAIN "MPIRandomAccessUpdate"}, {"Binary", MAIN "omp_kernel"},
          {"Binary", MAIN "free_list"}, {"Binary", "libmpi_test!main"},
          {"Binary", "/home/libmpi/ld-2/mca_app!main"});
}

TEST(by_leaf_only_the_sampled_function_counts) {
    CHECK("", ATTRIBUTE_LEAF, {"System", MAIN "libmpi.so!PMPI_Wait;libc.so.6!sched_yield"},
          {"Pthread", THREAD "libomp.so!?;libc.so.6!__GI___pthread_mutex_lock"},
          {"System", MAIN "libc.so.6!write;[kernel]!vfs_write"}, {"MPI", MAIN "libmpi.so!?"});
}

TEST(the_users_rules_come_first_however_they_were_saved) {
    CHECK("\xef\xbb\xbf# ours\r\n\r\n  math\tLIBRARY \"libsolve*\", libkernels.so # both\r\n"
          "Halo function exchange_*\rOthers function dgemm_\nBinary library libm",
          ATTRIBUTE_OWNER, {"Math", MAIN "libsolve.so.2!?;libc.so.6!memcpy"},
          {"Math", MAIN "libkernels.so.1.2!?"}, {"Halo", MAIN "exchange_east;libc.so.6!memcpy"},
          {"MPI", MAIN "exchange_east;libmpi.so!?"}, {"Binary", MAIN "dgemm_"},
          {"Binary", MAIN "libm.so.6!sin"});
}

TEST(a_bad_rule_is_refused_by_its_line) {
    AUTO(category_rules_deinit) struct category_rules rules = {0};
    static const char no_kind[] = "# ok\r\n\r\nMath libfoo.so libbar.so\r\n";
    assert_fails(category_rules_parse(&rules, no_kind, strlen(no_kind)), "line 3: 'Math libfoo");
    assert_fails(category_rules_parse(&rules, "IO function", 11), "not a rule");
    assert_fails(category_rules_parse(&rules, "IO: function f", 14), "cannot name");
    assert_fails(category_rules_parse(&rules, "\xff\xfeI\0O\0", 6), "UTF-16");
}

TEST(a_nameless_function_takes_the_class_of_its_call_site) {
    struct dict *dict = dict_create();
    stack_id named = fake_stack(dict, "main;libc.so.6!pthread_mutex_unlock");
    symbol_id unlock = dict_stack_symbol(dict, named);
    symbol_id caller = dict_stack_symbol(dict, dict_stack_parent(dict, named));
    symbol_id body =
        dict_add_symbol(dict, dict_symbol_image(dict, unlock), "?", 8, 8, SYMBOL_RANGE);
    stack_id site = dict_add_stack(dict, 0, dict_add_frame(dict, caller, 0x10, FRAME_RETURN));
    stack_id other = dict_add_stack(dict, 0, dict_add_frame(dict, caller, 0x20, FRAME_RETURN));
    stack_id at_site = dict_add_stack(dict, site, dict_add_frame(dict, body, 8, 0));
    stack_id elsewhere = dict_add_stack(dict, other, dict_add_frame(dict, body, 8, 0));
    dict_add_stack(dict, site, dict_add_frame(dict, unlock, 4, 0));
    AUTO(category_rules_deinit) struct category_rules rules = {0};
    assert_ok(category_rules_load(&rules, &(text_list){0}));
    AUTO_FREE struct owner *owners = owners_find(dict, &rules, ATTRIBUTE_OWNER);
    assert_int_equal(owners[at_site].category, CATEGORY_PTHREAD);
    assert_int_equal(owners[elsewhere].category, CATEGORY_SYSTEM);
    dict_destroy(dict);
}

TEST(short_names_lose_the_version) {
    static const char *const names[][2] = {{"/a/libggml-cpu.so.0.12.0", "libggml-cpu.so"},
                                           {"libc-2.28.so", "libc.so"},
                                           {"libstdc++.so.6", "libstdc++.so"},
                                           {"lib.solver.so.1", "lib.solver.so"},
                                           {"libpcre2-8.so.0", "libpcre2-8.so"},
                                           {"libglib-2.0.so.0", "libglib-2.0.so"},
                                           {"app", "app"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *name = library_short_name(names[i][0]);
        assert_string_equal(name, names[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_runtime_owns_the_services_that_it_calls_but_not_the_programs_code),
        cmocka_unit_test(pasted_rules_may_have_no_break_spaces),
        cmocka_unit_test(the_libc_function_that_was_called_decides),
        cmocka_unit_test(frames_that_start_a_thread_decide_nothing),
        cmocka_unit_test(static_links_go_by_reserved_names),
        cmocka_unit_test(the_programs_look_alikes_stay_its_own),
        cmocka_unit_test(by_leaf_only_the_sampled_function_counts),
        cmocka_unit_test(the_users_rules_come_first_however_they_were_saved),
        cmocka_unit_test(a_bad_rule_is_refused_by_its_line),
        cmocka_unit_test(a_nameless_function_takes_the_class_of_its_call_site),
        cmocka_unit_test(short_names_lose_the_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
