/* The symbols of an object that stand for code. */
#pragma once
#include "base/strtab.h"
#include "object/function.h"
#include "object/object.h"

struct symbols {
    function_list functions; /* sorted */
    function_list labels;    /* sorted; those with no size, which here reach their section's end */
    bool has_locals;         /* so a label's code ends where the next symbol starts */
    struct strtab names;     /* those that had a version to cut off */
};

/* Reads .dynsym and .symtab, of the debug file too, or Go's table in place of .symtab. Leaves out
 * a file that has changed. */
void symbols_init(struct symbols *symbols, struct object *object);
void symbols_deinit(struct symbols *symbols);
