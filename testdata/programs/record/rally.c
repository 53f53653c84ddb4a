/* Usage: rally MESSAGES STEPS
 * Two threads send a byte to and fro through pipes, and compute for STEPS before each answer. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static long messages, steps;
static int pipes[2][2];

static void *play(void *argument)
{
    long side = (long)argument;
    char byte = 0;
    for (long i = 0; i < messages / 2; i++) {
        if ((side == 1 || i > 0) && read(pipes[side][0], &byte, 1) != 1)
            exit(1);
        unsigned long value = 1;
        for (long step = 0; step < steps; step++)
            value = (value ^ value >> 7) * 6364136223846793005UL + 1;
        byte = (char)value;
        if (write(pipes[!side][1], &byte, 1) != 1)
            exit(1);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    messages = atol(argv[1]);
    steps = atol(argv[2]);
    if (pipe(pipes[0]) != 0 || pipe(pipes[1]) != 0 ||
        pthread_create(&thread, NULL, play, (void *)1))
        return 1;
    play(0);
    return pthread_join(thread, NULL);
}
