/* The parts of a page that read without scripts, as HTML. */
#pragma once
#include "base/buffer.h"
#include "html/page.h"

void html_summary(const struct page *page, const struct page_run *own, struct buffer *out);
/* The coarser levels of the breakdown: as many as make a short table. */
void html_categories(const struct page *page, const struct page_run *own, struct buffer *out);
