/* How much a command needs to know about each sample. A recording has all of it at no cost, but
 * for perf.data it is worked out on opening, and each step takes several times longer. */
#pragma once

enum detail {
    DETAIL_LEAVES = -2, /* the sampled function alone, and not the time or the CPU */
    DETAIL_TRACE,       /* as the next, but of a tracepoint's samples only their sums */
    DETAIL_STACKS,      /* its callers */
    DETAIL_LINES,       /* source lines and inlined calls, but not from costly debug files */
    DETAIL_CODE,        /* all of those, for views of the code within functions */
};
