/* The names by which a recording shows Python. */
#pragma once

#define PYTHON_IMAGE "[python]"
#define PYTHON_GIL_WAIT "[waiting for the GIL]"
