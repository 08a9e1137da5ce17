/* Runs the library's loop in a thread, a child or for ever, as its argument says. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

unsigned long spin(unsigned long count);

static void *work(void *unused)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        spin(1000000);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "thread") == 0)
        return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
    if (strcmp(argv[1], "child") == 0 && fork() > 0)
        return wait(NULL) < 0;
    work(NULL);
    puts("worked");
    fflush(stdout);
    while (strcmp(argv[1], "endless") == 0)
        pause();
    return 0;
}
