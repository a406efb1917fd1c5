/* Who owns the time of each stack: a category, or the image of ordinary code.
 *
 * By owner, the kernel, the loader and the C library work on their caller's behalf. Their time
 * belongs to a runtime that called them (MPI, OMP, TBB, Math), and otherwise to the class of the
 * function that was called (IO, String, Memory, Pthread, System). By leaf, the sampled function
 * alone decides. Each function is classed once, and each stack follows from its parent. */
#pragma once
#include "analysis/categories/category_rules.h"
#include "analysis/query/options.h"

enum owner_flag {
    OWNER_IN_REGION = 1,     /* an OMP or TBB frame is somewhere in the stack */
    OWNER_TRUNCATED = 2,     /* the stack does not reach its thread's start */
    OWNER_UNDECIDED = 4,     /* System so far, but a named function further in would decide */
    OWNER_KEEPS_CALLEES = 8, /* unlisted functions of the same image belong to it too */
};

struct owner {
    image_id image;   /* of the frame that decided */
    uint8_t category; /* enum category; CATEGORY_OTHERS for ordinary code outside the program */
    uint8_t flags;
};

/* By stack id, to be freed. */
struct owner *owners_find(const struct dict *dict, const struct category_rules *rules,
                          enum attribution attribution);
/* The category that the rules give to an image as a whole. */
enum category owners_image_category(const struct dict *dict, const struct category_rules *rules,
                                    image_id image);
