/* Spends its time in the kernel's module wp512, by having it hash some megabytes. */
#include <linux/if_alg.h>
#include <sys/socket.h>
#include <unistd.h>

int main(void) {
    static char block[1 << 16];
    struct sockaddr_alg name = {.salg_family = AF_ALG, .salg_type = "hash", .salg_name = "wp512"};
    int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);
    if (algorithm < 0 || bind(algorithm, (struct sockaddr *)&name, sizeof name))
        return 1;
    int hash = accept(algorithm, NULL, NULL);
    for (int i = 0; i < 100; i++)
        if (hash < 0 || write(hash, block, sizeof block) < 0)
            return 1;
    return 0;
}
