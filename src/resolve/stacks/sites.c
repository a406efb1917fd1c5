#include "resolve/stacks/sites.h"

#include "object/cfi.h"
#include "resolve/runtimes/runtimes.h"
#include "resolve/stacks/file_rules.h"
#include "resolve/stacks/jit_rules.h"

enum {
    RECENT_BITS = 14,
    ENTRY_CODE_BYTES = 64, /* the loader's start, up to its last call */
    ENTRY_FIRST_BYTES = 8,
};

struct recent_site {
    uint64_t addr;
    uint32_t version; /* of the space; 0 for the kernel */
    bool exact;
    struct unwind_site site;
};

struct known_site {
    struct {
        struct mapped_image *image; /* NULL for the kernel */
        uint64_t addr, exact;
    } key;
    struct unwind_site site;
    frame_id guessed_frame;
    bool has_derived;
    struct unwind_rule derived;
};

struct image_cfi {
    struct {
        struct object *object;
    } key;
    struct cfi *cfi;
    bool is_intact; /* the file was still the mapped one when its data was read */
};

struct sites {
    struct dict *dict;
    struct images *images;
    const struct unwind_abi *abi; /* NULL if this architecture cannot be unwound */
    const struct space *space;
    int32_t pid;
    uint32_t version;
    struct unwind_table table;
    struct jit_rules *jit_rules; /* NULL unless the processes can be read */
    MAP(struct image_cfi) cfis;
    MAP(struct known_site) known;
    struct recent_site recent[1 << RECENT_BITS];
};

static const struct unwind_site unreadable = {.arrival = ARRIVAL_UNKNOWN};

struct sites *sites_create(struct dict *dict, struct images *images, enum arch arch, bool live) {
    struct sites *sites = xcalloc(1, sizeof *sites);
    sites->dict = dict;
    sites->images = images;
    sites->abi = unwind_abi(arch);
    if (live && sites->abi)
        sites->jit_rules = jit_rules_create(sites->abi, &sites->table);
    return sites;
}

void sites_destroy(struct sites *sites) {
    if (!sites)
        return;
    vec_each (entry, &sites->cfis)
        cfi_destroy(entry->cfi);
    jit_rules_destroy(sites->jit_rules);
    map_free(&sites->cfis);
    map_free(&sites->known);
    unwind_table_deinit(&sites->table);
    free(sites);
}

const struct unwind_table *sites_table(const struct sites *sites) {
    return &sites->table;
}

void sites_enter(struct sites *sites, const struct space *space, int32_t pid) {
    sites->space = space;
    sites->pid = pid;
    sites->version = space_version(space);
}

bool sites_read_window(struct object *object, uint64_t elf_addr, struct unwind_window *ret) {
    uint64_t first = elf_addr - UNWIND_REACH;
    if (object_read(object, first, ret->bytes, sizeof ret->bytes))
        return true;
    bool any = false;
    *ret = (struct unwind_window){0};
    for (size_t i = 0; i < sizeof ret->bytes; i++)
        any |= object_read(object, first + i, &ret->bytes[i], 1);
    return any;
}

static struct unwind_rule find_rule(struct sites *sites, struct object *object, uint64_t elf_addr) {
    struct image_cfi *entry = map_put(&sites->cfis, object);
    if (!entry->cfi) {
        entry->cfi = cfi_create(object);
        entry->is_intact = object_is_intact(object);
    }
    return entry->is_intact ? cfi_find(entry->cfi, elf_addr, &sites->table)
                            : (struct unwind_rule){.kind = RULE_NONE};
}

static struct unwind_rule add_row(struct sites *sites, struct unwind_row row) {
    return unwind_table_add_row(&sites->table, sites->abi, &row);
}

/* The starts of glibc's loader on x86-64, of musl and of hand-written programs have no unwind data
 * to say that they are outermost. */
static bool is_bare_entry(struct sites *sites, struct object *object, uint64_t elf_addr,
                          bool exact) {
    GElf_Ehdr header;
    return gelf_getehdr(object_elf(object), &header) && header.e_entry &&
           elf_addr - header.e_entry < (exact ? ENTRY_FIRST_BYTES : ENTRY_CODE_BYTES) &&
           find_rule(sites, object, header.e_entry).kind == RULE_NONE;
}

static bool follows_frameless_end(struct sites *sites, struct object *object, uint64_t elf_addr) {
    struct unwind_rule before = find_rule(sites, object, elf_addr - 1);
    return sites->abi->pc_overshoots && before.kind == RULE_SP && before.cfa_offset == UNWIND_WORD;
}

static struct unwind_site read_site(struct sites *sites, struct object *object, uint64_t elf_addr,
                                    bool exact) {
    struct unwind_window window;
    if (!object || !sites->abi || object_arch(object) != sites->abi->arch ||
        !sites_read_window(object, elf_addr, &window))
        return unreadable;
    enum unwind_idiom idiom = unwind_idiom_at(sites->abi->arch, &window);
    struct unwind_site site = {.arrival = ARRIVAL_PLANTED, .rule.kind = RULE_OUTERMOST};
    if (idiom == IDIOM_SIGRETURN)
        site.rule = add_row(sites, unwind_signal_row(sites->abi));
    if (idiom == IDIOM_SIGRETURN || idiom == IDIOM_PLANTED)
        return site;

    int64_t distance;
    enum unwind_call call =
        exact ? CALL_NONE : unwind_call_before(sites->abi->arch, &window, &distance);
    site =
        (struct unwind_site){.arrival = !exact && call == CALL_NONE ? ARRIVAL_NONE : ARRIVAL_CALL,
                             .direct_call = call == CALL_DIRECT};
    if (runtimes_describe(object, elf_addr, exact, &sites->table, &site) ||
        site.arrival == ARRIVAL_NONE)
        return site;
    site.after_clone = exact && idiom == IDIOM_CLONE;
    site.rule = find_rule(sites, object, elf_addr - !exact);
    /* The data of musl's clone, where it has any, describes the parent's stack. */
    if (idiom == IDIOM_THREAD && !exact)
        site.rule.kind = RULE_OUTERMOST;
    site.switched_stack = !exact && idiom == IDIOM_SWITCH_BACK && site.rule.kind == RULE_SP;
    if (site.rule.kind != RULE_NONE)
        return site;
    if (exact && (idiom == IDIOM_FRAMELESS || idiom == IDIOM_CLONE ||
                  follows_frameless_end(sites, object, elf_addr)))
        site.rule = add_row(sites, unwind_entry_row(sites->abi));
    else if (is_bare_entry(sites, object, elf_addr, exact))
        site.rule.kind = RULE_OUTERMOST;
    return site;
}

static struct unwind_rule derived_rule(struct sites *sites, struct known_site *known) {
    if (!known->has_derived && known->site.arrival == ARRIVAL_CALL) {
        struct file_code code = {mapped_image_object(known->key.image),
                                 mapped_image_functions(known->key.image)};
        known->derived = file_rules_derive(
            code, file_rules_question(code, known->key.addr, known->key.exact), &sites->table);
        if (!object_is_intact(code.object))
            known->derived.kind = RULE_NONE;
    }
    known->has_derived = true;
    return known->derived;
}

/* GCC also loads the stack pointer after a call just to pop its arguments. The machine code then
 * proves the frame. */
static void doubt_switch(struct sites *sites, struct known_site *known) {
    struct unwind_window window;
    if (!sites_read_window(mapped_image_object(known->key.image), known->key.addr, &window) ||
        unwind_idiom_at(sites->abi->arch, &window) != IDIOM_SWITCH_BACK ||
        derived_rule(sites, known).kind == RULE_NONE)
        return;
    known->site.rule = known->derived;
    known->site.switched_stack = false;
}

/* NULL for code made at run time, of which nothing may be kept. */
static struct known_site *known_site(struct sites *sites, const struct mapping *mapping,
                                     uint64_t addr, bool exact) {
    if (mapped_image_is_anonymous(mapping->image))
        return NULL;
    size_t count = sites->known.count;
    struct known_site *known = map_put(&sites->known, mapping->image, addr - mapping->bias, exact);
    if (sites->known.count == count)
        return known;
    known->site = read_site(sites, mapped_image_object(mapping->image), known->key.addr, exact);
    if (known->site.rule.kind == RULE_NONE)
        known->site.rule = derived_rule(sites, known);
    else if (known->site.switched_stack)
        doubt_switch(sites, known);
    return known;
}

static struct recent_site *recent_slot(struct sites *sites, uint32_t version, uint64_t addr) {
    uint64_t mixed = (addr + ((uint64_t)version << 24)) * 0x9e3779b97f4a7c15;
    return &sites->recent[mixed >> (64 - RECENT_BITS)];
}

static const struct unwind_site *remember(struct sites *sites, uint64_t addr,
                                          const struct known_site *known) {
    struct recent_site *slot = recent_slot(sites, sites->version, addr);
    *slot = (struct recent_site){addr, sites->version, known->key.exact, known->site};
    return &slot->site;
}

const struct unwind_site *sites_find(struct sites *sites, uint64_t addr, bool exact) {
    const struct recent_site *slot = recent_slot(sites, sites->version, addr);
    if (slot->addr == addr && slot->version == sites->version && slot->exact == exact)
        return &slot->site;
    const struct mapping *mapping = space_find(sites->space, addr);
    if (!mapping)
        return NULL;
    const struct known_site *known = known_site(sites, mapping, addr, exact);
    return known ? remember(sites, addr, known) : &unreadable;
}

struct unwind_rule sites_derive(struct sites *sites, uint64_t addr, bool exact) {
    const struct mapping *mapping = space_find(sites->space, addr);
    struct known_site *known = mapping ? known_site(sites, mapping, addr, exact) : NULL;
    if (known)
        return derived_rule(sites, known);
    return mapping && sites->jit_rules
               ? jit_rules_find(sites->jit_rules, sites->space, sites->pid, addr, exact)
               : (struct unwind_rule){.kind = RULE_NONE};
}

frame_id sites_frame(struct sites *sites, uint64_t addr, bool exact, bool guessed) {
    const struct mapping *mapping = space_find(sites->space, addr);
    if (!mapping)
        return 0;
    struct known_site *known = known_site(sites, mapping, addr, exact);
    frame_id unkept = 0, *frame = !known    ? &unkept
                                  : guessed ? &known->guessed_frame
                                            : &known->site.label;
    if (!*frame) {
        bool follows_call = !exact && !(known && known->site.arrival == ARRIVAL_PLANTED);
        *frame = images_frame(sites->images, mapping->image, sites->pid, mapping->bias,
                              addr - mapping->bias,
                              (follows_call ? FRAME_RETURN : 0) | (guessed ? FRAME_GUESSED : 0));
    }
    if (known)
        remember(sites, addr, known);
    return *frame;
}

frame_id sites_kernel_frame(struct sites *sites, uint64_t addr, bool exact) {
    struct recent_site *slot = recent_slot(sites, 0, addr);
    if (slot->addr == addr && !slot->version && slot->exact == exact && slot->site.label)
        return slot->site.label;
    const struct known_site *known = map_get(&sites->known, NULL, addr, exact);
    frame_id id = known ? known->site.label
                        : images_kernel_frame(sites->images, addr, exact ? 0 : FRAME_RETURN);
    if (!known) {
        /* Modules and BPF programs come and go, and so may reuse an address. */
        const struct frame *frame = &sites->dict->frames.at[id];
        image_id image = dict_symbol_image(sites->dict, frame->symbol);
        if (sites->dict->images.at[image].kind != IMAGE_KERNEL || frame->key.flags & FRAME_OFFSET)
            return id;
        map_put(&sites->known, NULL, addr, exact)->site.label = id;
    }
    *slot = (struct recent_site){addr, 0, exact, .site.label = id};
    return id;
}
