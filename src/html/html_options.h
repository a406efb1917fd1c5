/* The options that narrowed a page, as its reader would type them. */
#pragma once
#include "base/buffer.h"
#include "html/page.h"

/* Writes a paragraph about them, or nothing if the page is of the whole recording. */
void html_options(const struct page *page, struct buffer *out);
