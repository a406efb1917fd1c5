#include "cli/list_probes.h"

#include "base/text.h"
#include "capture/probes/probe_files.h"
#include "capture/probes/probe_names.h"
#include "capture/probes/probe_operand.h"
#include "capture/probes/tracefs.h"
#include "object/sdt.h"

static struct table *add_file_table(struct report *report) {
    struct table *table = report_add_table(report, "rows", NULL);
    table_column(table, .key = "kind");
    table_column(table, .key = "address", .type = COLUMN_ADDRESS);
    table_column(table, .key = "size_bytes", .title = "bytes", .type = COLUMN_INT);
    table_column(table, .key = "name", .type = COLUMN_SYMBOL);
    table_column(table, .key = "arguments");
    table_column(table, .key = "semaphore", .type = COLUMN_BOOL, .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "symbol", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "file", .flags = COLUMN_DATA_ONLY);
    return table;
}

/* "s32, u64, f64 (unavailable)" */
static void spell_arguments(struct object *object, const struct sdt_site *site,
                            struct buffer *out) {
    AUTO(vec_free) fetch_list fetches = {0};
    operand_parse_site(object, site, &fetches);
    vec_each (fetch, &fetches)
        buffer_printf(out, "%s%c%u%s", out->count ? ", " : "", VALUE_TYPE_LETTERS[fetch->type],
                      8 * fetch->size, fetch->kind == FETCH_UNAVAILABLE ? " (unavailable)" : "");
}

static void add_sdts(struct table *table, struct object *object, const char *pattern) {
    AUTO(vec_free) sdt_site_list sites = {0};
    sdt_read(object, &sites);
    vec_each (site, &sites) {
        AUTO_FREE char *name = xasprintf("%s:%s", site->provider, site->name);
        if (pattern && !text_matches(pattern, name) && !text_matches(pattern, site->name))
            continue;
        AUTO(buffer_deinit) struct buffer arguments = {0};
        spell_arguments(object, site, &arguments);
        table_row(table, 0);
        table_text(table, "sdt");
        table_int(table, (int64_t)site->elf_addr);
        table_null(table);
        table_text(table, name);
        table_text(table, buffer_string(&arguments));
        table_int(table, site->semaphore_addr != 0);
        table_null(table);
        table_text(table, object_path(object));
    }
}

static void add_functions(struct table *table, struct probe_file *file, const char *pattern) {
    static const char *const kinds[] = {[FORM_PLAIN] = "function",
                                        [FORM_CLONE] = "clone",
                                        [FORM_PART] = "part",
                                        [FORM_IFUNC] = "ifunc"};
    AUTO(probe_names_deinit) struct probe_names names;
    probe_names_init(&names, file->functions);
    vec_each (function, &names.functions) {
        if (pattern && !probe_names_match(function, pattern))
            continue;
        table_row(table, 0);
        table_text(table, kinds[function->form]);
        table_int(table, (int64_t)function->start);
        table_int(table, (int64_t)function->size);
        table_text(table, function->full);
        table_text(table, "");
        table_null(table);
        table_text(table, function->symbol);
        table_text(table, object_path(file->object));
    }
}

struct error *list_probes_of_file(struct report *report, const char *file, const char *pattern) {
    const struct trace_scope nothing = {0};
    AUTO(probe_files_release) struct probe_files *files = probe_files_create(&nothing);
    AUTO(vec_free) probe_file_list found = {0};
    TRY(probe_files_find(files, file, &found));
    struct table *table = add_file_table(report);
    vec_each (each, &found) {
        report_say(report, &report->heading, "%s", object_path((*each)->object));
        add_sdts(table, (*each)->object, pattern);
        add_functions(table, *each, pattern);
    }
    return NULL;
}

static struct error *add_tracepoint(struct table *table, struct tracefs *tracefs,
                                    const char *name) {
    AUTO(tracefmt_deinit) struct trace_format format = {0};
    TRY(tracefs_format(tracefs, name, &format));
    AUTO(buffer_deinit) struct buffer fields = {0};
    vec_each (field, &format.fields)
        buffer_printf(&fields, "%s%s", fields.count ? ", " : "", field->name);
    table_row(table, 0);
    table_text(table, name);
    table_text(table, buffer_string(&fields));
    return NULL;
}

struct error *list_tracepoints(struct report *report, const char *pattern) {
    struct tracefs *tracefs;
    TRY(tracefs_open(&tracefs));
    struct table *table = report_add_table(report, "rows", NULL);
    table_column(table, .key = "name");
    table_column(table, .key = "fields");
    AUTO(text_list_free) owned_text_list names = {0};
    struct error *error = tracefs_list(tracefs, &names);
    /* Another tool may delete its probes meanwhile, and those are then rightly left out. */
    vec_each (name, &names)
        if (!pattern || text_matches(pattern, *name) ||
            text_matches(pattern, strchr(*name, ':') + 1))
            error_destroy(add_tracepoint(table, tracefs, *name));
    tracefs_destroy(tracefs);
    return error;
}
