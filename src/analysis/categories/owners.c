#include "analysis/categories/owners.h"

#include "base/text.h"

enum {
    /* glibc's pthread_mutex_unlock only jumps to a function that stripping leaves nameless. That
     * lies this close after pthread_mutex_lock, with nothing but mutex code in between. */
    MUTEX_CODE_BYTES = 8192,
};

struct image_class {
    const struct category_rule *rule;
    bool is_system;           /* the kernel, the loader or the C library */
    bool holds_libc;          /* a program that is linked statically */
    uint64_t mutex_lock_addr; /* of pthread_mutex_lock; 0 if it was not seen */
};

struct symbol_class {
    uint8_t category;
    bool known, listed; /* listed: by its own name, not by its image */
};

struct classifier {
    const struct dict *dict;
    const struct category_rules *rules;
    struct image_class *images;
    struct symbol_class *symbols;
    uint8_t *call_sites; /* by frame id: the category of a listed function that it calls, or 0 */
};

static bool is_kernel_code(const struct image *image) {
    return image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE || image->kind == IMAGE_VDSO;
}

/* Such code works on its caller's behalf. */
static bool is_service(enum category category) {
    return (category >= CATEGORY_SYSTEM && category <= CATEGORY_MEMORY) ||
           category == CATEGORY_START;
}

static bool is_ordinary(enum category category) {
    return category == CATEGORY_BINARY || category == CATEGORY_OTHERS;
}

/* Thread pools, qsort and pthread_once run the program's own functions. */
static bool calls_back(enum category category) {
    return category == CATEGORY_OMP || category == CATEGORY_TBB || category == CATEGORY_SYSTEM ||
           category == CATEGORY_PTHREAD || category >= CATEGORY_START;
}

/* A program is no library, even if it is called libmpi_test. */
static const struct category_rule *
image_rule(const struct dict *dict, const struct category_rules *rules, const struct image *image) {
    bool is_program =
        image->kind == IMAGE_PROGRAM && !strstr(dict_text(dict, image->key.name), ".so");
    return is_program ? NULL : category_rules_find_library(rules, dict_text(dict, image->path));
}

static enum category image_category(const struct image *image, const struct category_rule *rule) {
    if (is_kernel_code(image))
        return CATEGORY_SYSTEM;
    if (rule && rule->category != CATEGORY_OTHERS)
        return rule->category;
    return image->kind == IMAGE_PROGRAM ? CATEGORY_BINARY : CATEGORY_OTHERS;
}

enum category owners_image_category(const struct dict *dict, const struct category_rules *rules,
                                    image_id id) {
    const struct image *image = &dict->images.at[id];
    return image_category(image, image_rule(dict, rules, image));
}

/* A program holds the C library if it has the library's start-up code, or if no image is one. */
static void class_images(struct classifier *classifier) {
    const struct dict *dict = classifier->dict;
    bool has_shared_libc = false;
    for (image_id id = 0; id < dict->images.count; id++) {
        const struct image *image = &dict->images.at[id];
        struct image_class *class = &classifier->images[id];
        class->rule = image_rule(dict, classifier->rules, image);
        enum category category = image_category(image, class->rule);
        class->is_system = category == CATEGORY_SYSTEM || category == CATEGORY_PTHREAD;
        has_shared_libc |= class->is_system && !is_kernel_code(image);
    }
    vec_each (symbol, &dict->symbols) {
        const char *name = dict_text(dict, symbol->key.raw_name);
        if (!strcmp(libc_bare_name(name), "pthread_mutex_lock"))
            classifier->images[symbol->key.image].mutex_lock_addr = symbol->key.start;
        if (dict->images.at[symbol->key.image].kind == IMAGE_PROGRAM &&
            (!has_shared_libc || (text_starts_with(name, "__libc_start_") && !strchr(name, '@')) ||
             !strcmp(name, "start_thread")))
            classifier->images[symbol->key.image].holds_libc = true;
    }
}

/* In the C library, the rule for the library is only what remains when no name fits. */
static struct symbol_class class_by_name(const struct classifier *classifier,
                                         const struct symbol *symbol, enum category otherwise) {
    const struct category_rules *rules = classifier->rules;
    const struct image_class *image = &classifier->images[symbol->key.image];
    const char *raw_name = dict_text(classifier->dict, symbol->key.raw_name);
    /* Less a symbol version, @plt, and the suffixes of a compiler's clones, such as .part.0. */
    AUTO_FREE char *name = xstrndup(raw_name, strcspn(raw_name, "@."));
    const struct category_rule *rule = category_rules_find_function(rules, name);
    const char *shown_name = dict_text(classifier->dict, symbol->name);
    if (strcmp(shown_name, name) != 0)
        rule = category_rule_first(rule, category_rules_find_function(rules, shown_name));
    if (image->is_system || image->holds_libc || text_ends_with(raw_name, "@plt"))
        rule = category_rule_first(rule, category_rules_find_libc(rules, name));
    if (!image->is_system && category_rule_first(rule, image->rule) != rule)
        rule = NULL;
    if (rule && rule->category != CATEGORY_OTHERS)
        return (struct symbol_class){rule->category, .known = true, .listed = true};
    bool reserved = !rule && image->holds_libc && text_starts_with(name, "__");
    return (struct symbol_class){reserved ? CATEGORY_SYSTEM : otherwise, .known = true};
}

static bool is_mutex_code(const struct classifier *classifier, const struct symbol *symbol) {
    const struct image_class *image = &classifier->images[symbol->key.image];
    return image->is_system && image->mutex_lock_addr && symbol->kind == SYMBOL_RANGE &&
           symbol->key.start - image->mutex_lock_addr < MUTEX_CODE_BYTES;
}

static struct symbol_class class_of(struct classifier *classifier, symbol_id id) {
    struct symbol_class *class = &classifier->symbols[id];
    if (class->known)
        return *class;
    const struct symbol *symbol = &classifier->dict->symbols.at[id];
    const struct image *image = &classifier->dict->images.at[symbol->key.image];
    enum category category = image_category(image, classifier->images[symbol->key.image].rule);
    if (symbol->kind == SYMBOL_NAMED && !is_kernel_code(image))
        *class = class_by_name(classifier, symbol, category);
    else if (is_mutex_code(classifier, symbol))
        *class = (struct symbol_class){CATEGORY_PTHREAD, .known = true};
    else
        *class = (struct symbol_class){category, .known = true};
    return *class;
}

/* A stripped C library jumps from an exported function to a nameless one, so the stack no longer
 * says what was called. Another sample under the same call instruction often does. */
static void class_call_sites(struct classifier *classifier) {
    const struct dict *dict = classifier->dict;
    for (stack_id stack = 1; stack < dict->stacks.count; stack++) {
        stack_id caller = dict_stack_parent(dict, stack);
        struct symbol_class callee = class_of(classifier, dict_stack_symbol(dict, stack));
        if (callee.listed && is_service(callee.category) &&
            dict_stack_frame(dict, caller)->key.addr)
            classifier->call_sites[dict->stacks.at[caller].key.frame] = callee.category;
    }
}

static struct owner own_frame(struct classifier *classifier, symbol_id symbol) {
    struct symbol_class class = class_of(classifier, symbol);
    struct owner owner = {dict_symbol_image(classifier->dict, symbol), class.category};
    bool is_nameless = classifier->dict->symbols.at[symbol].kind != SYMBOL_NAMED;
    if (class.category == CATEGORY_START || (class.category == CATEGORY_SYSTEM && is_nameless))
        return (struct owner){owner.image, CATEGORY_SYSTEM, OWNER_UNDECIDED};
    if (class.listed && !is_ordinary(class.category) && !calls_back(class.category))
        owner.flags = OWNER_KEEPS_CALLEES;
    return owner;
}

/* MPI works through libraries that programs use too, such as hwloc and libevent. */
static bool helps_mpi(const struct classifier *classifier, struct owner own, struct owner caller) {
    return caller.category == CATEGORY_MPI && own.category == CATEGORY_OTHERS &&
           classifier->dict->images.at[own.image].kind == IMAGE_LIBRARY &&
           !classifier->images[own.image].rule;
}

static struct owner own_call(struct classifier *classifier, stack_id stack, struct owner caller) {
    const struct dict *dict = classifier->dict;
    symbol_id symbol = dict_stack_symbol(dict, stack);
    struct symbol_class class = class_of(classifier, symbol);
    struct owner own = own_frame(classifier, symbol);
    if (class.category == CATEGORY_START)
        caller.flags &= ~OWNER_KEEPS_CALLEES; /* a signal handler may follow */
    if (!is_service(class.category)) {
        bool kept = caller.flags & OWNER_KEEPS_CALLEES && caller.image == own.image &&
                    !class.listed && is_ordinary(class.category);
        return kept || helps_mpi(classifier, own, caller) ? caller : own;
    }
    if (caller.flags & OWNER_UNDECIDED)
        return own;
    if (!is_ordinary(caller.category))
        return caller;
    enum category called =
        classifier->call_sites[dict->stacks.at[dict_stack_parent(dict, stack)].key.frame];
    if (own.flags & OWNER_UNDECIDED && called && called != CATEGORY_START &&
        !is_kernel_code(&dict->images.at[own.image]))
        return (struct owner){own.image, called};
    return own;
}

struct owner *owners_find(const struct dict *dict, const struct category_rules *rules,
                          enum attribution attribution) {
    AUTO_FREE struct image_class *images = xcalloc(dict->images.count, sizeof *images);
    AUTO_FREE struct symbol_class *symbols = xcalloc(dict->symbols.count, sizeof *symbols);
    AUTO_FREE uint8_t *call_sites = xcalloc(dict->frames.count, 1);
    struct classifier classifier = {dict, rules, images, symbols, call_sites};
    class_images(&classifier);
    class_call_sites(&classifier);

    struct owner *owners = xcalloc(dict->stacks.count, sizeof *owners);
    owners[0] = (struct owner){.category = CATEGORY_OTHERS};
    for (stack_id stack = 1; stack < dict->stacks.count; stack++) {
        struct owner caller = owners[dict_stack_parent(dict, stack)], *owner = &owners[stack];
        symbol_id symbol = dict_stack_symbol(dict, stack);
        *owner = attribution == ATTRIBUTE_LEAF ? own_frame(&classifier, symbol)
                                               : own_call(&classifier, stack, caller);
        owner->flags |= caller.flags & (OWNER_IN_REGION | OWNER_TRUNCATED);
        if (owner->category == CATEGORY_OMP || owner->category == CATEGORY_TBB)
            owner->flags |= OWNER_IN_REGION;
        if (symbol == SYMBOL_TRUNCATED)
            owner->flags |= OWNER_TRUNCATED;
    }
    return owners;
}
