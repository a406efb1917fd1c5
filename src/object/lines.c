#include "object/lines.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "base/strtab.h"
#include "base/text.h"
#include "object/build_id.h"
#include "object/debug_file.h"
#include "object/die.h"
#include "object/gopclntab.h"
#include "object/line_program.h"
#include "object/scopes.h"
#include "object/sorted.h"

enum {
    USUAL_COMPRESSION = 3,
};

struct unit {
    Dwarf_Die die;
    bool is_read;
    line_row_list rows;
    struct split_unit *split; /* NULL unless the unit is a skeleton, and the rest was found */
    struct scopes scopes;
    Dwarf_Files *files;
    text_list paths; /* by file number; NULL until one is needed */
};

struct unit_range {
    uint64_t start, end;
    size_t unit;
};

struct lines {
    struct error *problem;
    const struct gopclntab *go;
    struct object *unopened; /* a Go program, until its DWARF is needed for C code */
    Dwarf *dwarf, *shared_dwarf;
    struct object *shared_file; /* what dwz moved out of several debug files */
    struct split_source split_source;
    const char *missing_dwo;
    struct cursor line_programs;
    VEC(struct unit) units;
    VEC(struct unit_range) ranges; /* sorted */
    struct strtab paths;
};

static Elf_Scn *debug_section(const struct object *object, const char *name, GElf_Shdr *ret) {
    AUTO_FREE char *plain = xasprintf(".debug_%s", name), *packed = xasprintf(".zdebug_%s", name);
    Elf_Scn *section = object_section(object, plain, ret);
    return section ? section : object_section(object, packed, ret);
}

/* The file that holds the DWARF, or NULL. */
static struct object *holder_of(struct object *object) {
    GElf_Shdr header;
    if (debug_section(object, "line", &header))
        return object;
    struct object *debug_file = debug_file_of(object);
    return debug_file && debug_section(debug_file, "line", &header) ? debug_file : NULL;
}

struct lines_size lines_size_of(struct object *object) {
    const struct object *holder = gopclntab_of(object) ? NULL : holder_of(object);
    struct lines_size size = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; holder && (section = elf_nextscn(object_elf(holder), section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
            header.sh_flags & SHF_ALLOC)
            continue;
        bool is_compressed = header.sh_flags & SHF_COMPRESSED;
        size.compressed += is_compressed ? header.sh_size : 0;
        size.inflated += header.sh_size * (is_compressed ? USUAL_COMPRESSION : 1);
    }
    return size;
}

/* Left to itself, libdw would open whatever lies at the path, and not check its build id. */
static struct error *open_shared_file(struct lines *lines, const struct object *holder) {
    const char *name, *home = object_path(holder);
    const void *bytes;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(lines->dwarf, &name, &bytes);
    if (size <= 0)
        return NULL;
    AUTO_FREE char *build_id = build_id_text(bytes, (size_t)size);
    AUTO_FREE char *path =
        xasprintf("%.*s%s", *name == '/' ? 0 : (int)(text_base_name(home) - home), home, name);
    lines->shared_file = object_try(path, build_id);
    if (!lines->shared_file)
        lines->shared_file = debug_file_by_build_id(build_id, NULL);
    if (lines->shared_file)
        lines->shared_dwarf = dwarf_begin_elf(object_elf(lines->shared_file), DWARF_C_READ, NULL);
    if (!lines->shared_dwarf)
        return error_new("part of its DWARF is in %s, which is missing or is another build", path);
    dwarf_setalt(lines->dwarf, lines->shared_dwarf);
    return NULL;
}

static int compare_ranges(const void *left, const void *right) {
    const struct unit_range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->unit, a->unit);
}

/* From the units themselves, as clang writes no .debug_aranges. */
static void index_units(struct lines *lines) {
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL);) {
        Dwarf_Addr base, start, end;
        size_t before = lines->ranges.count;
        for (ptrdiff_t at = 0; die.addr && (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
            if (start < end && !line_addr_is_discarded(start))
                vec_push(&lines->ranges, (struct unit_range){start, end, lines->units.count});
        if (lines->ranges.count > before)
            vec_push(&lines->units, (struct unit){.die = die});
    }
    vec_sort(&lines->ranges, compare_ranges);
}

static struct error *open_dwarf(struct lines *lines, const struct object *object,
                                struct object *holder) {
    lines->dwarf = dwarf_begin_elf(object_elf(holder), DWARF_C_READ, NULL);
    GElf_Shdr header;
    Elf_Scn *programs = debug_section(holder, "line", &header);
    if (!object_is_intact(holder))
        return error_new("the file was overwritten while it was in use");
    if (!programs || header.sh_flags & SHF_COMPRESSED) /* libdw has inflated all that it can */
        return error_new("this libdw cannot inflate its DWARF. "
                         "Use `objcopy --decompress-debug-sections`, or build with -gz=zlib");
    if (!lines->dwarf)
        return error_new("its DWARF cannot be read: %s", dwarf_errmsg(-1));
    lines->line_programs = object_section_bytes(programs);
    lines->split_source = (struct split_source){
        object, holder, object_section_bytes(debug_section(holder, "addr", &header)),
        object_section_bytes(debug_section(holder, "ranges", &header))};
    TRY(open_shared_file(lines, holder));
    index_units(lines);
    return NULL;
}

static void destroy(void *value) {
    struct lines *lines = value;
    error_destroy(lines->problem);
    vec_each (unit, &lines->units) {
        vec_free(&unit->rows);
        vec_free(&unit->paths);
        scopes_deinit(&unit->scopes);
        split_unit_destroy(unit->split);
    }
    split_source_deinit(&lines->split_source);
    vec_free(&lines->units);
    vec_free(&lines->ranges);
    strtab_deinit(&lines->paths);
    dwarf_end(lines->dwarf);
    dwarf_end(lines->shared_dwarf);
    object_destroy(lines->shared_file);
    free(lines);
}

struct lines *lines_of(struct object *object, const char **problem) {
    struct object_part *part = object_part(object, OBJECT_LINES);
    const struct gopclntab *go = part->destroy ? NULL : gopclntab_of(object);
    struct object *holder = part->destroy || go ? NULL : holder_of(object);
    if (go) {
        struct lines fresh = {.go = go, .unopened = object};
        *part = (struct object_part){xmemdup(&fresh, sizeof fresh), destroy};
    } else if (holder) {
        struct lines *fresh = xcalloc(1, sizeof *fresh);
        *part = (struct object_part){fresh, destroy};
        fresh->problem = error_wrap(open_dwarf(fresh, object, holder), "%s has no source lines",
                                    object_path(object));
    } else if (!part->destroy) {
        part->destroy = free;
    }
    struct lines *lines = part->value;
    *problem = lines && lines->problem ? lines->problem->message : NULL;
    return *problem ? NULL : lines;
}

static const char *text_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static void read_unit(struct lines *lines, struct unit *unit) {
    unit->is_read = true;
    struct cursor program = lines->line_programs;
    cursor_bytes(&program, die_number(&unit->die, DW_AT_stmt_list, UINT64_MAX));
    line_program_run(program, &unit->rows);
    size_t file_count;
    if (!dwarf_getsrcfiles(&unit->die, &unit->files, &file_count))
        vec_extend(&unit->paths, file_count);
    const char *dwo = split_unit_file(&unit->die);
    unit->split = dwo ? split_unit_open(&lines->split_source, &unit->die) : NULL;
    if (!unit->split && !lines->missing_dwo)
        lines->missing_dwo = dwo;
    scopes_init(&unit->scopes, &unit->die, unit->split);
}

const char *lines_missing_dwo(const struct lines *lines) {
    return lines->missing_dwo;
}

static const char *path_of(struct lines *lines, struct unit *unit, uint64_t file) {
    if (file >= unit->paths.count)
        return "";
    if (!unit->paths.at[file]) {
        const char *name = dwarf_filesrc(unit->files, file, NULL, NULL);
        const char *folder = text_of(&unit->die, DW_AT_comp_dir);
        AUTO_FREE char *path = name && *name != '/' && folder && *folder == '/'
                                   ? xasprintf("%s/%s", folder, name)
                                   : NULL;
        unit->paths.at[file] = strtab_keep(&lines->paths, path ? path : name);
    }
    return unit->paths.at[file];
}

/* A C function's linkage name is only some internal alias, such as glibc's __GI_ ones. */
static const char *name_of(Dwarf_Die *call) {
    const char *name = text_of(call, DW_AT_linkage_name);
    if (!name)
        name = text_of(call, DW_AT_MIPS_linkage_name);
    if (name && (text_starts_with(name, "_Z") || text_starts_with(name, "_R") ||
                 text_starts_with(name, "_Q") || strstr(name, "_MOD_")))
        return name;
    name = text_of(call, DW_AT_name);
    return name && *name ? name : "[inlined]";
}

/* Both lower `*end` to where the answer stops holding. */
static struct unit *unit_at(struct lines *lines, uint64_t addr, uint64_t *end) {
    size_t count = sorted_count_upto(&lines->ranges, addr);
    if (count < lines->ranges.count)
        *end = MIN(*end, lines->ranges.at[count].start);
    const struct unit_range *range = count ? &lines->ranges.at[count - 1] : NULL;
    if (!range || addr >= range->end)
        return NULL;
    *end = MIN(*end, range->end);
    struct unit *unit = &lines->units.at[range->unit];
    if (!unit->is_read)
        read_unit(lines, unit);
    return unit;
}

static const struct line_row *row_at(const struct unit *unit, uint64_t addr, uint64_t *end) {
    size_t count = sorted_count_upto(&unit->rows, addr);
    if (count < unit->rows.count)
        *end = MIN(*end, unit->rows.at[count].addr);
    return count && unit->rows.at[count - 1].file != LINE_NO_FILE ? &unit->rows.at[count - 1]
                                                                  : NULL;
}

uint64_t lines_find(struct lines *lines, uint64_t elf_addr, place_list *ret) {
    ret->count = 0;
    uint64_t end = lines->go ? gopclntab_places(lines->go, elf_addr, ret) : 0;
    if (end)
        return end;
    if (lines->unopened && holder_of(lines->unopened))
        error_destroy(open_dwarf(lines, lines->unopened, holder_of(lines->unopened)));
    lines->unopened = NULL;
    end = UINT64_MAX;
    struct unit *unit = unit_at(lines, elf_addr, &end);
    const struct line_row *row = unit ? row_at(unit, elf_addr, &end) : NULL;
    if (!row)
        return end;
    struct place place = {.file = path_of(lines, unit, row->file), .line = row->line};
    for (uint32_t id = scopes_find(&unit->scopes, elf_addr, &end); id;) {
        struct scope *call = &unit->scopes.calls.at[id];
        place.function = name_of(&call->die);
        vec_push(ret, place);
        place = (struct place){
            .file = path_of(lines, unit, die_number(&call->die, DW_AT_call_file, UINT64_MAX)),
            .line = (uint32_t)die_number(&call->die, DW_AT_call_line, 0),
        };
        id = call->outer;
    }
    vec_push(ret, place);
    return end;
}

const char *lines_producer(struct lines *lines, uint64_t elf_addr) {
    uint64_t end = UINT64_MAX;
    struct unit *unit = unit_at(lines, elf_addr, &end);
    return unit ? die_text(unit->split ? split_unit_root(unit->split) : &unit->die, DW_AT_producer)
                : NULL;
}
