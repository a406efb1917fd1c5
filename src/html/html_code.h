/* Annotated functions as the JSON that the page reads. web/source.js has the types. */
#pragma once
#include "analysis/code/annotation.h"
#include "base/json.h"

void html_code(struct json *json, const char *key, struct annotation *annotation);
