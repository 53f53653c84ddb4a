/* Moves known numbers of bytes with the positioned, vector and socket calls, and has io_uring wait
 * for 30 ms. Prints whether io_uring is allowed. */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int wait_in_ring(void)
{
    struct io_uring_params layout = {0};
    int ring = syscall(SYS_io_uring_setup, 1, &layout);
    if (ring < 0)
        return 0;
    char *queue = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *request =
        mmap(NULL, sizeof *request, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    struct __kernel_timespec pause = {0, 30000000};
    *request = (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (long)&pause, .len = 1};
    __atomic_store_n((unsigned *)(queue + layout.sq_off.tail), 1, __ATOMIC_RELEASE);
    return syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1;
}

int main(void)
{
    static char bytes[8192];
    struct iovec out[] = {{bytes, 1000}, {bytes, 2000}}, in[] = {{bytes, 200}, {bytes, 300}};
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    dup2(open("data", O_CREAT | O_RDWR, 0600), 40);
    dup2(ends[0], 41);
    dup2(ends[1], 42);
    if (pwrite(40, bytes, 7000, 100) < 0 || writev(40, out, 2) < 0 ||
        pread(40, bytes, 4000, 9) < 0 || readv(40, in, 2) < 0 || send(41, bytes, 600, 0) < 0 ||
        recv(42, bytes, 800, 0) < 0)
        return 1;
    printf("%d\n", wait_in_ring());
    return 0;
}
