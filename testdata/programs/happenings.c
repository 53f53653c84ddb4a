/* Makes one of each event that a trace holds, with values that a test can look for. */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Submits a read of 33 bytes, and waits for it. */
static int use_ring(int descriptor)
{
    static char buffer[33];
    struct io_uring_params shape = {0};
    int ring = syscall(SYS_io_uring_setup, 4, &shape);
    if (ring < 0)
        return 1;
    char *queue = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entries =
        mmap(0, 256, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    entries[0] = (struct io_uring_sqe){
        .opcode = IORING_OP_READ, .fd = descriptor, .addr = (long)buffer, .len = sizeof buffer};
    __atomic_store_n((unsigned *)(queue + shape.sq_off.tail), 1, __ATOMIC_RELEASE);
    return syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, 0, 0) != 1;
}

int main(void)
{
    char buffer[77];
    dup2(open("/dev/zero", O_RDWR), 42);
    if (read(42, buffer, 77) != 77 || write(42, buffer, 55) != 55 || read(43, buffer, 11) != -1)
        return 1;
    volatile char *page = mmap((void *)0x12340000, 8192, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    page[16] = 1;
    munmap((void *)page, 8192);
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    usleep(20000);
    if (use_ring(42) != 0)
        write(1, "no io_uring\n", 12);
    while (clock() < CLOCKS_PER_SEC / 20)
        continue;
    return 0;
}
