/* Loops in literal and random control flow, and the arithmetic of literal loop bodies. */
#include "analysis/code/loop_nest.h"
#include "analysis/code/vector_use.h"
#include "base/text.h"
#include "support/check.h"

enum {
    MOST_INSTRUCTIONS = 24,
};

/* Each word of `code` is an instruction one byte long: `.` any, `n` padding, `r` return, `i` an
 * indirect jump, and with a target `j` jump, `b` branch, `c` call, `C` a call that has run.
 * `depths` has a digit for each. */
static void check_depths(const char *code, const char *depths) {
    static const char letters[] = ".nrijbcC";
    static const enum flow flows[] = {FLOW_NEXT, FLOW_NEXT,   FLOW_RETURN, FLOW_INDIRECT_JUMP,
                                      FLOW_JUMP, FLOW_BRANCH, FLOW_CALL,   FLOW_CALL};
    AUTO(text_list_free) owned_text_list words = {0};
    AUTO(vec_free) instruction_list list = {0};
    enum flow_hint hints[MOST_INSTRUCTIONS] = {0};
    text_split(code, " ", &words);
    vec_each (word, &words) {
        hints[list.count] = **word == 'C' ? HINT_HAS_RUN : HINT_NONE;
        vec_push(&list, (struct instruction){list.count, strtoull(*word + 1, NULL, 10), "",
                                             **word == 'n' ? "nop" : "other", "", 1,
                                             flows[strchr(letters, **word) - letters]});
    }
    AUTO(flow_graph_deinit) flow_graph graph;
    AUTO(loop_nest_deinit) struct loop_nest nest;
    flow_graph_init(&graph, &list, hints, &(flow_case_list){0});
    loop_nest_init(&nest, &graph);
    char found[MOST_INSTRUCTIONS + 1] = "";
    vec_each (block, &graph) {
        uint32_t loop = nest.loop_of.at[block - graph.at];
        memset(found + block->first, '0' + (loop == NO_LOOP ? 0 : (int)nest.loops.at[loop].depth),
               block->count);
    }
    assert_string_equal(found, depths);
}

TEST(shapes_of_loops) {
    check_depths(". . . b2 b1 r", "012210");
    check_depths("j2 . . b1 r", "01110");     /* entered at its test */
    check_depths("b2 . . b1 r", "01110");     /* two entries */
    check_depths("b3 . r . j1", "00000");     /* a jump back that closes nothing */
    check_depths(". b4 b0 r . j2", "111011"); /* a part that lies after the return */
    check_depths(". b99 j0", "111");          /* a way out of the function */
}

TEST(cases_of_a_switch_are_in_its_loop) {
    check_depths("b8 i . j0 n . j0 n r", "111111100");
}

TEST(a_call_that_does_not_return_closes_no_loop) {
    check_depths("b4 b3 r c90 . j1", "000000");
    check_depths("b4 b3 r C90 . j1", "010111");
    check_depths(". c90 . j0 c90", "00000");
}

/* By block, a bit for each block that it reaches in one step or more without leaving `allowed`. */
static void find_reach(const flow_graph *graph, uint32_t allowed, uint32_t *reach) {
    memset(reach, 0, graph->count * sizeof *reach);
    for (size_t round = 0; round < graph->count; round++)
        for (size_t block = 0; block < graph->count; block++)
            vec_each (next, &graph->at[block].next)
                if (allowed >> block & allowed >> *next & 1)
                    reach[block] |= 1u << *next | reach[*next];
}

static uint32_t blocks_of(const struct loop_nest *nest, uint32_t loop) {
    uint32_t blocks = 0;
    for (size_t block = 0; block < nest->loop_of.count; block++) {
        uint32_t at = nest->loop_of.at[block];
        while (at != loop && at != NO_LOOP)
            at = nest->loops.at[at].parent;
        blocks |= (uint32_t)(at == loop) << block;
    }
    return blocks;
}

/* The loops right within `parent` must be the cycles that remain there without its header. */
static void check_level(const flow_graph *graph, const struct loop_nest *nest, uint32_t parent) {
    uint32_t allowed = blocks_of(nest, parent), reach[MOST_INSTRUCTIONS];
    if (parent != NO_LOOP)
        allowed &= ~(1u << nest->loops.at[parent].header);
    find_reach(graph, allowed, reach);
    for (uint32_t block = 0; block < graph->count; block++) {
        uint32_t cycle = 0, found = 0;
        for (uint32_t other = 0; other < graph->count; other++)
            cycle |= (reach[block] >> other & reach[other] >> block & 1) << other;
        for (uint32_t loop = 0; loop < nest->loops.count; loop++)
            if (nest->loops.at[loop].parent == parent && blocks_of(nest, loop) >> block & 1)
                found |= blocks_of(nest, loop);
        assert_int_equal(found, cycle);
    }
}

TEST(loops_of_random_graphs_are_their_cycles) {
    uint64_t seed = 8;
    for (int round = 0; round < 500; round++) {
        AUTO(flow_graph_deinit) flow_graph graph = {0};
        vec_extend(&graph, 1 + random_next(&seed) % MOST_INSTRUCTIONS);
        vec_each (block, &graph)
            for (uint64_t edges = random_next(&seed) % 4; edges; edges--)
                vec_push(&block->next, (uint32_t)(random_next(&seed) % graph.count));
        AUTO(loop_nest_deinit) struct loop_nest nest;
        loop_nest_init(&nest, &graph);
        check_level(&graph, &nest, NO_LOOP);
        for (uint32_t loop = 0; loop < nest.loops.count; loop++)
            check_level(&graph, &nest, loop);
    }
}

/* `expected` is the width, and the vector, scalar floating-point and scalar integer instructions.
 */
static void check_use(enum arch arch, const char *code, const char *expected) {
    AUTO(text_list_free) owned_text_list lines = {0};
    AUTO(vec_free) instruction_list list = {0};
    AUTO(vec_free) u32_list body = {0};
    text_split(code, ";", &lines);
    vec_each (line, &lines) {
        char *operands = *line;
        const char *mnemonic = strsep(&operands, " ");
        vec_push(&body, (uint32_t)list.count);
        vec_push(&list, (struct instruction){.prefixes = "",
                                             .mnemonic = mnemonic,
                                             .operands = operands ? operands : ""});
    }
    struct vector_use use = vector_use_of(arch, &list, &body);
    AUTO_FREE char *width = vector_use_text(&use);
    AUTO_FREE char *found = xasprintf("%s: %u %u %u%s", width, use.vector, use.scalar_float,
                                      use.scalar_integer, use.waits ? " waits" : "");
    assert_string_equal(found, expected);
}

TEST(x86_arithmetic) {
    static const char *const cases[][2] = {
        {"pxor %xmm0,%xmm0; cvtsi2sd %eax,%xmm0; andpd %xmm2,%xmm0; movapd %xmm0,%xmm1;"
         "addsd %xmm0,%xmm1; ucomisd %xmm0,%xmm1; add $0x1,%eax",
         "scalar: 0 1 0"},
        {"vfmadd231sd (%rsi,%rax,8),%xmm17,%xmm0; fmul %st(1),%st", "scalar: 0 2 0"},
        {"pmaxsd (%rdi),%xmm0; add %r8,%rdi", "SSE 128: 1 0 0"},
        {"vpdpbusd %ymm1,%ymm2,%ymm0; vpxor %ymm3, %ymm3, %ymm3; vmulss %xmm1,%xmm2,%xmm2",
         "AVX 256: 1 1 0"},
        {"vaddps %ymm1,%ymm2,%ymm0; vmulps %ymm1,%ymm2,%ymm0{%k1}", "AVX-512 256: 2 0 0"},
        {"vmovdqu64 (%rsi),%zmm0; vmovntdq %zmm0,(%rdi)", "AVX-512 512: 0 0 0"},
        {"movups (%rsi),%xmm0; imul %r9d,%r10d", "scalar: 0 0 1"},
        {"mov (%rdi,%rcx,4),%edx; add $0x3,%edx; addl $0x1,(%rsi); inc %rcx; xor %ebx,%ebx",
         "scalar: 0 0 2"},
        {"mov -0x4(%rbp),%eax; imul %ecx,%eax; lea 0x0(,%rax,4),%rdx; mov (%rsi,%rdx,1),%eax;"
         "sar $0x3,%eax; addl $0x1,-0x4(%rbp)",
         "scalar: 0 0 1"},
        {"pause; sub $0x1,%eax", "spins: 0 0 0 waits"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_use(ARCH_X86_64, cases[i][0], cases[i][1]);
}

TEST(aarch64_arithmetic) {
    static const char *const cases[][2] = {
        {"ldr s0, [x1, x2, lsl #2]; fmul s0, s0, v1.s[1]; movi v2.2s, #0x0; add x2, x2, #0x1",
         "scalar: 0 1 0"},
        {"sdot v0.4s, v1.16b, v2.16b; madd w3, w4, w5, w3", "NEON 128: 1 0 1"},
        {"fadd v0.2s, v0.2s, v1.2s", "NEON 64: 1 0 0"},
        {"ldp q0, q1, [x1], #32; stp q0, q1, [x0], #32", "NEON 128: 0 0 0"},
        {"ld1w {z0.s}, p0/z, [x1, x3, lsl #2]; fadda s1, p0, s1, z0.s; add x3, x3, x4;"
         "whilelo p0.s, w3, w2",
         "SVE: 1 0 0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_use(ARCH_AARCH64, cases[i][0], cases[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_of_loops),
        cmocka_unit_test(cases_of_a_switch_are_in_its_loop),
        cmocka_unit_test(a_call_that_does_not_return_closes_no_loop),
        cmocka_unit_test(loops_of_random_graphs_are_their_cycles),
        cmocka_unit_test(x86_arithmetic),
        cmocka_unit_test(aarch64_arithmetic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
