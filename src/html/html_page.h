/* A page as one HTML file, with its style, scripts and data inside. */
#pragma once
#include "base/buffer.h"
#include "html/page.h"

/* The files of web/, which the build turns into C. */
extern const unsigned char html_style[], html_script[], html_script_sha256[32];

void html_page(const struct page *page, struct buffer *out);
