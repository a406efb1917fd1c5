#include "resolve/names/kernel_lookup.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

enum {
    TEXT_SIZE = 640,
    SNPRINTF_HELPER = 165 /* older headers lack BPF_FUNC_snprintf */
};

struct kernel_lookup {
    int format, output, program; /* two maps of one text each, and the program */
    char text[TEXT_SIZE];
};

static const uint32_t first_key = 0;

/* The kernel refuses a request unless the rest of the union is zero. */
#define BPF(command, ...)                                                                          \
    ({                                                                                             \
        union bpf_attr request;                                                                    \
        memset(&request, 0, sizeof request);                                                       \
        __VA_ARGS__;                                                                               \
        (int)syscall(SYS_bpf, command, &request, sizeof request);                                  \
    })

static int create_text_map(uint32_t flags) {
    return BPF(BPF_MAP_CREATE, request.map_type = BPF_MAP_TYPE_ARRAY,
               request.key_size = sizeof first_key, request.value_size = TEXT_SIZE,
               request.max_entries = 1, request.map_flags = flags);
}

static bool transfer_text(enum bpf_cmd command, int map, void *text) {
    return !BPF(command, request.map_fd = map, request.key = (uintptr_t)&first_key,
                request.value = (uintptr_t)text);
}

/* bpf_snprintf(output, TEXT_SIZE, format, &address, sizeof address) */
static int load_program(const struct kernel_lookup *lookup) {
    const struct bpf_insn code[] = {
        {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_1},
        {BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_1, .off = -8},
        {BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = lookup->output},
        {0},
        {BPF_ALU64 | BPF_MOV, BPF_REG_2, .imm = TEXT_SIZE},
        {BPF_LD | BPF_IMM | BPF_DW, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, .imm = lookup->format},
        {0},
        {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_4, BPF_REG_10},
        {BPF_ALU64 | BPF_ADD, BPF_REG_4, .imm = -8},
        {BPF_ALU64 | BPF_MOV, BPF_REG_5, .imm = 8},
        {BPF_JMP | BPF_CALL, .imm = SNPRINTF_HELPER},
        {BPF_JMP | BPF_EXIT},
    };
    return BPF(BPF_PROG_LOAD, request.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
               request.insns = (uintptr_t)code, request.insn_cnt = COUNT_OF(code),
               request.license = (uintptr_t) "Dual MIT/GPL");
}

struct kernel_lookup *kernel_lookup_create(void) {
    struct kernel_lookup *lookup = xmalloc(sizeof *lookup);
    *lookup = (struct kernel_lookup){.program = -1, .text = "%pS"};
    lookup->format = create_text_map(BPF_F_RDONLY_PROG);
    lookup->output = create_text_map(0);
    if (transfer_text(BPF_MAP_UPDATE_ELEM, lookup->format, lookup->text) &&
        !BPF(BPF_MAP_FREEZE, request.map_fd = lookup->format))
        lookup->program = load_program(lookup);
    if (lookup->program >= 0)
        return lookup;
    kernel_lookup_destroy(lookup);
    return NULL;
}

void kernel_lookup_destroy(struct kernel_lookup *lookup) {
    if (!lookup)
        return;
    alloc_close(&lookup->program);
    alloc_close(&lookup->output);
    alloc_close(&lookup->format);
    free(lookup);
}

/* The text is `name+0x12/0x80 [module]`, or the bare address. */
bool kernel_lookup_find(struct kernel_lookup *lookup, uint64_t addr, struct function *ret) {
    if (BPF(BPF_PROG_TEST_RUN, request.test.prog_fd = lookup->program,
            request.test.ctx_in = (uintptr_t)&addr, request.test.ctx_size_in = sizeof addr) ||
        !transfer_text(BPF_MAP_LOOKUP_ELEM, lookup->output, lookup->text))
        return false;
    char *end = strchr(lookup->text, '+');
    if (!end)
        return false;
    *end = '\0';
    *ret = (struct function){.name = lookup->text, .start = addr - strtoull(end + 1, &end, 16)};
    ret->size = *end == '/' ? strtoull(end + 1, NULL, 16) : 0;
    return function_covers(ret, addr);
}
