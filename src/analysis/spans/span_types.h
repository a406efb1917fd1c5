/* What each point of a run means for spans. Points meet by bare name, whatever their group.
 *
 * A return closes what the function's entry opened, or failing that a mark or a start. An end
 * closes a start, or failing that a mark or an entry. So a function and a pair of SDT probes with
 * one name are two types of span. A point left without a partner marks instants. */
#pragma once
#include "analysis/query/run.h"

enum span_kind {
    SPAN_INSTANT,
    SPAN_FUNCTION, /* closed by a return */
    SPAN_INTERVAL, /* closed by an end */
    SPAN_KIND_COUNT,
};

struct span_type {
    struct {
        string_id name;
        enum span_kind kind;
    } key;
    bool chosen;         /* by --symbol, and by --image for one of its groups */
    bool entered;        /* it opens at a function's first instruction */
    uint8_t focus_marks; /* enum focus_mark */
    string_id pair_by;   /* the field whose value pairs its hits across threads, or 0 */
    point_id an_opener;  /* 0 for instants */
};

struct point_role {
    uint32_t type;
    bool opens, closes;
    uint32_t pair_field; /* where the type's `pair_by` is among this point's fields */
};

struct span_types {
    const struct dict *dict;
    MAP(struct span_type) types;
    struct point_role *roles; /* by point id */
    /* FOCUS_WANTED if --focus names a span. Hits have no stacks, so other names choose nothing. */
    uint8_t needed_marks;
};

/* `pair_by` holds the user's [SPAN=]FIELD words, and may be NULL. Fails if one fits no span. */
MUST_CHECK struct error *span_types_init(struct span_types *types, const struct run *run,
                                         const text_list *pair_by);
void span_types_deinit(struct span_types *types);

/* Pairs a type by a field, unless one of its points lacks the field. */
bool span_types_pair_by(struct span_types *types, uint32_t type, string_id field);
/* Splits a word of the form [SPAN=]FIELD in place. `*ret_pattern` is NULL without a SPAN. */
const char *span_split_field(char *word, const char **ret_pattern);
const char *span_kind_name(enum span_kind kind);
