#include "object/disasm.h"

#include <errno.h>
#include <gelf.h>
#include <sys/mman.h>

#include "base/tool.h"
#include "object/arch.h"
#include "object/disasm_listing.h"

enum {
    PIECES_PER_RUN = 2000, /* objdump's time grows with the square of the number of sections */
};

struct target {
    enum arch arch;
    const struct assembly *assembly;
};

/* The host's own objdump reads all that its cross tool does. */
static bool is_native(const struct target *target) {
    const struct assembly *host = object_arch_of(ARCH_HOST)->assembly;
    return host && !strcmp(target->assembly->cross_tool, host->cross_tool);
}

static Elf_Scn *add_section(Elf *elf, GElf_Shdr header, const void *bytes, size_t size) {
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);
    if (!data || !gelf_update_shdr(section, &header))
        return NULL;
    data->d_buf = (void *)bytes;
    data->d_size = size;
    return section;
}

/* A section for each piece, so that the tool starts afresh at each and knows its address. */
static bool write_sections(Elf *elf, const struct target *target, const struct disasm_piece *pieces,
                           size_t count) {
    GElf_Ehdr header;
    if (!gelf_newehdr(elf, target->assembly->elf_class) || !gelf_getehdr(elf, &header))
        return false;
    AUTO(buffer_deinit) struct buffer names = {0};
    buffer_char(&names, '\0');
    for (size_t i = 0; i < count; i++) {
        GElf_Shdr code = {.sh_name = (uint32_t)names.count,
                          .sh_type = SHT_PROGBITS,
                          .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                          .sh_addr = pieces[i].addr};
        buffer_printf(&names, DISASM_SECTION_PREFIX "%zu", i);
        buffer_char(&names, '\0');
        if (!add_section(elf, code, pieces[i].bytes, pieces[i].size))
            return false;
    }
    Elf_Scn *table = add_section(elf, (GElf_Shdr){.sh_type = SHT_STRTAB}, names.at, names.count);
    header.e_ident[EI_DATA] = ELFDATA2LSB;
    header.e_type = ET_EXEC;
    header.e_machine = arch_elf_machine(target->arch);
    header.e_version = EV_CURRENT;
    header.e_shstrndx = (uint16_t)elf_ndxscn(table);
    return table && gelf_update_ehdr(elf, &header) && elf_update(elf, ELF_C_WRITE) >= 0;
}

static struct error *write_input(int fd, const struct target *target,
                                 const struct disasm_piece *pieces, size_t count) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
    bool written = elf && write_sections(elf, target, pieces, count);
    elf_end(elf);
    return written ? NULL : error_new("cannot prepare code for disassembly: %s", elf_errmsg(-1));
}

static struct error *read_listing(const struct target *target, int input, struct buffer *ret) {
    const char *const tools[][2] = {
        {is_native(target) ? "objdump" : target->assembly->cross_tool, "--wide"},
        {"llvm-objdump", target->assembly->llvm_option},
    };
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        const char *const argv[] = {
            tools[i][0], "-d", "-z", tools[i][1], "--no-show-raw-insn", "/proc/self/fd/0", NULL};
        struct error *error = tool_run(argv, input, ret);
        if (!error || error->system_code != ENOENT)
            return error;
        error_destroy(error);
    }
    struct error *error = error_new(
        "no disassembler for %s is installed: install the package %s, or llvm",
        arch_name(target->arch), is_native(target) ? "binutils" : target->assembly->cross_package);
    error->system_code = ENOENT;
    return error;
}

static struct error *run_once(const struct target *target, struct disasm_piece *pieces,
                              size_t count, struct strtab *strings) {
    AUTO_CLOSE int input = memfd_create("code", MFD_CLOEXEC);
    if (input < 0)
        return error_errno("cannot make a file for the disassembler");
    TRY(write_input(input, target, pieces, count));
    AUTO(buffer_deinit) struct buffer listing = {0};
    TRY(read_listing(target, input, &listing));

    bool complete =
        disasm_listing_parse(target->arch, buffer_string(&listing), pieces, count, strings);
    /* A listing that was cut short leaves the last instruction too long. */
    for (size_t i = 0; complete && i < count; i++) {
        const struct instruction *last = pieces[i].size ? vec_last(&pieces[i].instructions) : NULL;
        complete = !last || last->flow == FLOW_INVALID || last->prefixes[0] || last->size <= 15;
    }
    if (!complete)
        return error_new("the disassembler failed on %s code: check that objdump works",
                         arch_name(target->arch));
    return NULL;
}

struct error *disasm_run(enum arch arch, struct disasm_piece *pieces, size_t count,
                         struct strtab *strings) {
    struct target target = {arch, object_arch_of(arch)->assembly};
    if (!target.assembly)
        return error_new("cannot disassemble %s code", arch_name(arch));
    for (size_t done = 0; done < count; done += PIECES_PER_RUN)
        TRY(run_once(&target, pieces + done, MIN(count - done, PIECES_PER_RUN), strings));
    return NULL;
}
