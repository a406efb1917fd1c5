/* A flame graph as one SVG file. It is whole without its script, web/svg_flame.js, which adds
 * zooming and searching. */
#pragma once
#include "analysis/query/options.h"
#include "base/buffer.h"

MUST_CHECK struct error *svg_flame(struct run *run, const struct view_options *options,
                                   struct buffer *out);
