/* Makes each WASI call on files that takes an address, in /data, and prints what came of it. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>
#include <wasi/api.h>

#define SHOW(expression) printf("%s = %lld\n", #expression, (long long)(expression))

static void use_file(void)
{
    char text[16] = "";
    struct stat state;
    int file = open("/data/made/a", O_RDWR | O_CREAT, 0600);
    SHOW(writev(file, (struct iovec[]){{"one", 3}, {"", 0}, {"two", 3}}, 3));
    SHOW(pwrite(file, "three", 5, 6));
    SHOW(lseek(file, 2, SEEK_SET));
    SHOW(readv(file, (struct iovec[]){{text, 1}, {text + 1, 2}}, 2));
    SHOW(pread(file, text + 3, 4, 7));
    puts(text);
    __wasi_filesize_t place = 0;
    SHOW(__wasi_fd_tell(file, &place) + place);
    SHOW(fstat(file, &state) + state.st_size);
    SHOW(fcntl(file, F_GETFL) == O_RDWR);

    /* A list of buffers may be read over, but not lie out of bounds. */
    __wasi_iovec_t own = {(uint8_t *)&own, 4};
    __wasi_size_t count;
    SHOW(__wasi_fd_pread(file, &own, 1, 0, &count) + count);
    printf("%.4s\n", (char *)&own);
    uint8_t *end = (uint8_t *)(__builtin_wasm_memory_size(0) * 65536);
    SHOW(__wasi_fd_read(file, (__wasi_iovec_t *)(end - 4), 1, &count));
    SHOW(__wasi_fd_read(file, &(__wasi_iovec_t){end - 1, 2}, 1, &count));
    SHOW(__wasi_fd_read(file, &(__wasi_iovec_t){(uint8_t *)0xe0000040, 2}, 1, &count));
    SHOW(__wasi_random_get((uint8_t *)0xe0000040, 64) != 0);
    close(file);
}

static void use_names(void)
{
    char text[16] = "";
    struct stat state;
    SHOW(link("/data/made/a", "/data/made/b"));
    SHOW(rename("/data/made/b", "/data/made/c"));
    SHOW(symlink("c", "/data/made/d"));
    SHOW(readlink("/data/made/d", text, sizeof text - 1) > 0);
    puts(text);
    SHOW(utimensat(AT_FDCWD, "/data/made/c", (struct timespec[]){{5}, {7}}, 0));
    SHOW(stat("/data/made/a", &state) + state.st_mtime);
    int letters = 0;
    DIR *directory = opendir("/data/made");
    for (struct dirent *entry; (entry = readdir(directory));)
        letters += entry->d_name[0] == '.' ? 0 : entry->d_name[0];
    closedir(directory);
    SHOW(letters);
    SHOW(unlink("/data/made/d") + unlink("/data/made/c") + unlink("/data/made/a"));
}

int main(void)
{
    struct timespec time = {0};
    char random[32] = "";
    SHOW(mkdir("/data/made", 0700));
    use_file();
    use_names();
    SHOW(rmdir("/data/made"));
    SHOW(clock_getres(CLOCK_MONOTONIC, &time) == 0 && time.tv_nsec > 0);
    SHOW(clock_gettime(CLOCK_REALTIME, &time) == 0 && time.tv_sec > 1000000000);
    SHOW(getentropy(random, sizeof random) == 0 && memcmp(random, (char[32]){0}, 32) != 0);
    return 0;
}
