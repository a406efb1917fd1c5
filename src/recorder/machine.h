/* This machine, as a recording describes it. */
#pragma once
#include "model/dict.h"

/* An origin with the host, kernel and processors filled in, and no rank. */
struct origin machine_origin(struct dict *dict);
