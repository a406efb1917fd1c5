#include "object/line_program.h"

#include <dwarf.h>

struct header {
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 on */
};

struct sequence {
    uint64_t start;
    size_t first, end; /* in `rows` */
};

struct machine {
    struct header header;
    struct line_row row;
    line_row_list rows;
    VEC(struct sequence) sequences;
    size_t first; /* the row that began this sequence */
    bool damaged;
};

static const struct line_row initial_row = {.file = 1, .line = 1};

/* Returns the instructions. */
static struct cursor read_header(struct cursor bytes, struct header *ret) {
    uint64_t length = cursor_u32(&bytes);
    size_t offset_size = length == UINT32_MAX ? 8 : 4;
    struct cursor unit = cursor_split(&bytes, offset_size == 8 ? cursor_u64(&bytes) : length, 1);
    uint16_t version = cursor_u16(&unit);
    cursor_bytes(&unit, version >= 5 ? 2 : 0); /* sizes of an address and a segment */
    struct cursor header = cursor_split(&unit, cursor_uint(&unit, offset_size), 1);
    ret->instruction_size = cursor_u8(&header);
    cursor_bytes(&header, version >= 4 ? 2 : 1); /* operations to an instruction; is_stmt */
    ret->line_base = (int8_t)cursor_u8(&header);
    ret->line_range = cursor_u8(&header);
    ret->opcode_base = cursor_u8(&header);
    ret->operand_counts = cursor_bytes(&header, (uint64_t)ret->opcode_base - 1);
    if (header.failed || !ret->line_range || version < 2 || version > 5)
        cursor_fail(&unit);
    return unit;
}

static uint64_t read_signed(struct cursor *code) {
    size_t before = code->left;
    uint64_t value = cursor_varint(code), bits = 7 * (before - code->left);
    return bits && bits < 64 && value >> (bits - 1) ? value - (UINT64_C(1) << bits) : value;
}

/* Of several rows at one address the last holds, as it does for addr2line. */
static void emit(struct machine *machine) {
    if (machine->rows.count > machine->first) {
        uint64_t last = vec_last(&machine->rows)->addr;
        machine->damaged |= last > machine->row.addr;
        machine->rows.count -= last == machine->row.addr;
    }
    vec_push(&machine->rows, machine->row);
}

static void end_sequence(struct machine *machine) {
    machine->row.file = LINE_NO_FILE;
    emit(machine);
    struct sequence done = {machine->rows.at[machine->first].addr, machine->first,
                            machine->rows.count};
    if (!machine->damaged && !line_addr_is_discarded(done.start) && done.end - done.first > 1)
        vec_push(&machine->sequences, done);
    machine->first = machine->rows.count;
    machine->row = initial_row;
    machine->damaged = false;
}

static void run_extended(struct machine *machine, struct cursor *code) {
    struct cursor operands = cursor_split(code, cursor_varint(code), 1);
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_end_sequence) {
        end_sequence(machine);
    } else if (opcode == DW_LNE_set_address) {
        machine->row.addr = cursor_uint(&operands, MIN(operands.left, sizeof(uint64_t)));
        machine->damaged |= line_addr_is_discarded(machine->row.addr);
    }
}

static void run_instruction(struct machine *machine, struct cursor *code) {
    const struct header *header = &machine->header;
    struct line_row *row = &machine->row;
    uint8_t opcode = cursor_u8(code);
    uint64_t step = header->instruction_size;
    if (opcode >= header->opcode_base) {
        row->addr += step * ((opcode - header->opcode_base) / header->line_range);
        row->line += header->line_base + (opcode - header->opcode_base) % header->line_range;
        emit(machine);
        return;
    }
    switch (opcode) {
    case 0:
        run_extended(machine, code);
        break;
    case DW_LNS_copy:
        emit(machine);
        break;
    case DW_LNS_advance_pc:
        row->addr += step * cursor_varint(code);
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)read_signed(code);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_varint(code);
        break;
    case DW_LNS_const_add_pc:
        row->addr += step * ((UINT8_MAX - header->opcode_base) / header->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        row->addr += cursor_u16(code);
        break;
    default:
        for (int i = 0; i < header->operand_counts[opcode - 1]; i++)
            cursor_varint(code);
    }
}

static int compare_sequences(const void *left, const void *right) {
    const struct sequence *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->first, b->first);
}

void line_program_run(struct cursor bytes, line_row_list *ret) {
    struct machine machine = {.row = initial_row};
    for (struct cursor code = read_header(bytes, &machine.header); code.left;)
        run_instruction(&machine, &code);
    vec_sort(&machine.sequences, compare_sequences);
    vec_each (sequence, &machine.sequences) {
        if (ret->count && vec_last(ret)->addr > sequence->start)
            continue;
        ret->count -= ret->count && vec_last(ret)->addr == sequence->start;
        for (size_t i = sequence->first; i < sequence->end; i++)
            vec_push(ret, machine.rows.at[i]);
    }
    vec_free(&machine.rows);
    vec_free(&machine.sequences);
}
