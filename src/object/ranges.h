/* The extent of every function that has an entry in .eh_frame, which stripping leaves in place. */
#pragma once
#include "object/function.h"
#include "object/object.h"

/* Fills an empty list with nameless functions, sorted. */
void ranges_read(struct object *object, function_list *ret);
