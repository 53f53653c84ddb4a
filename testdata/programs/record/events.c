/* Makes each kind of event once, with numbers that a test can know, and prints those it cannot. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

KEPT static void touch(volatile char *page)
{
    *page = 1;
}

KEPT static void nap(void)
{
    usleep(20000);
    __asm__ volatile("");
}

KEPT static void transfer(void)
{
    static char bytes[2000];
    dup2(open("data", O_RDWR | O_CREAT, 0600), 40);
    if (write(40, bytes, 1234) < 0 || fsync(40) || fdatasync(40) || lseek(40, 0, SEEK_SET) ||
        read(40, bytes, 2000) < 0 || read(99, bytes, 1) >= 0)
        _exit(1);
}

int main(void)
{
    char *memory =
        mmap(NULL, 77 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    touch(memory + 5);
    munmap(memory, 77 * 4096);
    char *top = (char *)sbrk(8192) + 8192;
    transfer();
    long ring = syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
    syscall(SYS_io_uring_enter, 98, 3, 0, 0, NULL, 0);
    syscall(SYS_io_uring_register, 97, IORING_UNREGISTER_BUFFERS, NULL, 0);
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    wait(NULL);
    nap();
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    printf("{\"pid\":%d,\"child\":%d,\"memory\":%lu,\"top\":%lu,\"ring\":%ld}\n", getpid(), child,
           (unsigned long)memory, (unsigned long)top, ring);
    return 0;
}
