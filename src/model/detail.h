/* How much a command needs to know about each sample. A recording has all of it at no cost, but
 * for perf.data it is worked out on opening, and each step takes several times longer. */
#pragma once

enum detail {
    DETAIL_LEAVES = -1, /* the sampled function alone */
    DETAIL_STACKS,      /* its callers */
    DETAIL_LINES,       /* source lines and inlined calls, but not from costly debug files */
    DETAIL_CODE,        /* all of those, for views of the code within functions */
};
