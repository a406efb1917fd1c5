/* Indexes into a run's dictionaries. They are dense, and 0 always means "none" or "unknown". */
#pragma once
#include <stdint.h>

typedef uint32_t string_id;
typedef uint32_t image_id;
typedef uint32_t symbol_id;
typedef uint32_t file_id;
typedef uint32_t location_id;
typedef uint32_t frame_id;
typedef uint32_t stack_id;
typedef uint32_t process_id;
typedef uint32_t thread_id;
typedef uint32_t point_id;

/* These two count from 0 and have no "none": arrays per event follow recording order. */
typedef uint32_t event_id;
typedef uint32_t origin_id;
