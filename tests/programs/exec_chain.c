/* Spins for SECONDS, half of them in a forked child, and then executes the rest of its arguments.
 * It takes another name first, so that only the executed file tells which program it is. */
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

int main(int argc, char **argv) {
    if (argc < 2)
        return EXIT_FAILURE;
    prctl(PR_SET_NAME, "worker");
    pid_t child = fork();
    spin(strtod(argv[1], NULL) / 2);
    if (!child)
        return EXIT_SUCCESS;
    waitpid(child, NULL, 0);
    return argc > 2 ? execv(argv[2], argv + 2) : EXIT_SUCCESS;
}
