/* A page as the JSON that its scripts read. web/data.js has the types. */
#pragma once
#include "base/buffer.h"
#include "html/page.h"

void html_data(const struct page *page, struct buffer *out);

/* The name of the style sheet's variable that holds a category's colour, less its dashes. */
const char *html_category_color(const struct categories *categories, size_t column);
