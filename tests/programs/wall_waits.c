/* Waits in each of the usual ways, in turn, and prints each function's time by its own clock.
 * Usage: wall_waits MICROSECONDS SECONDS. A helper thread or child ends each wait. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static int orders[2], replies[2], client, server, own_file, other_file;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER,
                       flag_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t flag_raised = PTHREAD_COND_INITIALIZER;
static sem_t taken;
static int flag;
static unsigned unit_us;
static volatile long sink;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

KEEP static void hold_table(void) {
    pthread_mutex_lock(&table_lock);
    sem_post(&taken);
    usleep(2 * unit_us);
    sink = pthread_mutex_unlock(&table_lock);
}

static void *helper(void *unused) {
    pthread_setname_np(pthread_self(), "helper");
    for (char order; read(orders[0], &order, 1) == 1;) {
        if (order == 'm') {
            hold_table();
        } else if (order == 'f') {
            flock(other_file, LOCK_EX);
            sem_post(&taken);
            usleep(unit_us);
            flock(other_file, LOCK_UN);
        } else if (order == 'c') {
            usleep(unit_us);
            pthread_mutex_lock(&flag_lock);
            flag = 1;
            pthread_mutex_unlock(&flag_lock);
            pthread_cond_signal(&flag_raised);
        } else {
            usleep(order == 'p' ? 3 * unit_us : unit_us);
            sink = write(order == 'p' ? replies[1] : server, "x", 1);
        }
    }
    return unused;
}

static void ask(char order) {
    sink = write(orders[1], &order, 1);
}

KEEP static void on_timer(void) {
    sink = usleep(unit_us);
}

KEEP static void on_long_timer(void) {
    sink = usleep(2 * unit_us);
}

KEEP static void on_pipe(void) {
    char byte;
    ask('p');
    sink = read(replies[0], &byte, 1);
}

KEEP static void on_socket(void) {
    char byte;
    ask('s');
    sink = recv(client, &byte, 1, 0);
}

KEEP static void on_mutex(void) {
    ask('m');
    sem_wait(&taken);
    pthread_mutex_lock(&table_lock);
    sink = pthread_mutex_unlock(&table_lock);
}

KEEP static void on_file(void) {
    ask('f');
    sem_wait(&taken);
    flock(own_file, LOCK_EX);
    sink = flock(own_file, LOCK_UN);
}

KEEP static void on_condition(void) {
    ask('c');
    pthread_mutex_lock(&flag_lock);
    while (!flag)
        pthread_cond_wait(&flag_raised, &flag_lock);
    flag = 0;
    sink = pthread_mutex_unlock(&flag_lock);
}

KEEP static void on_child(void) {
    pid_t child = fork();
    if (!child)
        _exit(usleep(unit_us));
    sink = waitpid(child, NULL, 0);
}

KEEP static void on_cpu(void) {
    for (double end = now() + 2e-6 * unit_us; now() < end;)
        for (int i = 0; i < 1000; i++)
            sink++;
}

static unsigned connect_sockets(void) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    client = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, &address, size) || listen(listener, 1) ||
        getsockname(listener, &address, &size) || connect(client, &address, size))
        exit(1);
    server = accept(listener, NULL, NULL);
    return ntohs(address.sin_port);
}

int main(int argc, char **argv) {
#define STEP(name)                                                                                 \
    { #name, name }
    struct {
        const char *name;
        void (*run)(void);
        double seconds;
    } steps[] = {STEP(on_timer),     STEP(on_pipe), STEP(on_long_timer),
                 STEP(on_socket),    STEP(on_cpu),  STEP(on_mutex),
                 STEP(on_condition), STEP(on_file), STEP(on_child)};
    if (argc != 3 || pipe(orders) || pipe(replies) || sem_init(&taken, 0, 0))
        return 1;
    unit_us = (unsigned)strtoul(argv[1], NULL, 10);
    /* Beside a brief wait, a fork is mostly the kernel's work. */
    size_t count = sizeof steps / sizeof *steps - (unit_us < 10000);
    own_file = open("guarded", O_CREAT | O_RDONLY, 0600);
    other_file = open("guarded", O_RDONLY);
    printf("{\"port\": %u, \"pid\": %d, \"seconds\": {", connect_sockets(), getpid());
    pthread_t thread;
    pthread_create(&thread, NULL, helper, NULL);
    for (double time = now(), end = time + strtod(argv[2], NULL); time < end;) {
        for (size_t i = 0; i < count; i++) {
            steps[i].run();
            double then = time;
            time = now();
            steps[i].seconds += time - then;
        }
    }
    for (size_t i = 0; i < count; i++)
        printf("%s\"%s\": %.6f", i ? ", " : "", steps[i].name, steps[i].seconds);
    puts("}}");
}
