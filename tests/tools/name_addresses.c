/* Prints what sonde calls each address of a file, for comparison with nm, objdump and addr2line.
 *
 *     name_addresses FILE < hexadecimal addresses
 *
 * Each line of output is a JSON array: the function's start, size and name (all null if there is
 * none), then [function, file, line] for each place, innermost first. */
#include <inttypes.h>
#include <stdio.h>

#include "object/functions.h"
#include "object/lines.h"

static void print_text(const char *text) {
    printf(text ? "\"%s\"" : "null", text);
}

static void print_address(struct functions *functions, struct lines *lines, uint64_t addr) {
    struct function found = {0};
    if (functions_find(functions, addr, &found))
        printf("[%" PRIu64 ",%" PRIu64 ",", found.start, found.size);
    else
        printf("[null,null,");
    print_text(found.name);
    AUTO(vec_free) place_list places = {0};
    if (lines)
        lines_find(lines, addr, &places);
    vec_each (place, &places) {
        printf(",[");
        print_text(place->function);
        printf(",\"%s\",%u]", place->file, place->line);
    }
    printf("]\n");
}

int main(int argc, char **argv) {
    struct object *object = argc == 2 ? object_try(argv[1], NULL) : NULL;
    if (!object)
        return EXIT_FAILURE;
    const char *problem;
    struct lines *lines = lines_of(object, &problem);
    if (problem)
        (void)fprintf(stderr, "%s\n", problem);
    struct functions *functions = functions_create(object);
    for (char line[32]; fgets(line, sizeof line, stdin);)
        print_address(functions, lines, strtoull(line, NULL, 16));
    functions_destroy(functions);
    object_destroy(object);
    return EXIT_SUCCESS;
}
