/* The options that narrowed a page, as its reader would type them. */
#pragma once
#include "base/buffer.h"
#include "html/page.h"

/* Appends those that hide functions and stacks and leave percentages as they were, each after a
 * space. */
void html_options_of_code(const struct filter *filter, struct buffer *out);
/* Writes a paragraph about all of them, or nothing if the page is of the whole recording. */
void html_options(const struct page *page, struct buffer *out);
