/* Where to probe a function so as to see each call begin and end.
 *
 * The kernel's return probes swap the return address on the stack, which aborts a C++ program when
 * an exception passes, breaks coroutines, stops at 64 calls deep and cuts sampled stacks. Probes on
 * the function's own returns, and on its jumps into other functions, leave the stack alone. */
#pragma once
#include "capture/probes/probe_code.h"

struct function_exit {
    uint64_t elf_addr;
    enum probe_role role; /* ROLE_RETURN, ROLE_JUMP_OUT or ROLE_LOOP_BACK */
    uint64_t target;      /* of a jump out, if it is known; or 0 */
    struct guard guard;
};

struct function_edges {
    /* The first instruction, unless that is slow or unsafe to probe and a later one will do. */
    uint64_t entry_addr;
    bool arguments_are_lost; /* by then */
    VEC(struct function_exit) exits;
};

/* Fills `ret`, which starts as zeroes and whose exits the caller frees. Returns NULL, or why the
 * function cannot be probed this way. */
const char *probe_exits_find(struct probe_file *file, const struct function_code *code,
                             struct function_edges *ret);
/* NULL, or why there can be no probe at this address of the function. */
const char *probe_exits_check_place(struct probe_file *file, const struct function_code *code,
                                    uint64_t elf_addr);
