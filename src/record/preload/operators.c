/* C++'s operator new and delete. The standard library's forms call malloc and are counted there;
 * those of jemalloc and tcmalloc do not, and are counted here. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "record/preload/preload.h"

/* Every form takes up to three words, and ignores those that it does not have. */
typedef void *operator_function(uintptr_t, uintptr_t, uintptr_t);

/* The mangled name; for `new` also whether it has an alignment, and whether it throws. */
#define EACH_NEW(X)                                                                                \
    X(_Znwm, false, true)                                                                          \
    X(_Znam, false, true)                                                                          \
    X(_ZnwmRKSt9nothrow_t, false, false)                                                           \
    X(_ZnamRKSt9nothrow_t, false, false)                                                           \
    X(_ZnwmSt11align_val_t, true, true)                                                            \
    X(_ZnamSt11align_val_t, true, true)                                                            \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, true, false)                                             \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, true, false)

#define EACH_DELETE(X)                                                                             \
    X(_ZdlPv, )                                                                                    \
    X(_ZdaPv, )                                                                                    \
    X(_ZdlPvm, )                                                                                   \
    X(_ZdaPvm, )                                                                                   \
    X(_ZdlPvRKSt9nothrow_t, )                                                                      \
    X(_ZdaPvRKSt9nothrow_t, )                                                                      \
    X(_ZdlPvSt11align_val_t, )                                                                     \
    X(_ZdaPvSt11align_val_t, )                                                                     \
    X(_ZdlPvmSt11align_val_t, )                                                                    \
    X(_ZdaPvmSt11align_val_t, )                                                                    \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, )                                                       \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, )

#define DECLARE(name, ...) static operator_function *next##name;
EACH_NEW(DECLARE)
EACH_DELETE(DECLARE)

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool is_ready;
/* Whether the hidden delete ends in free(), so that looking the block up twice can be spared. */
static bool deletes_through_free;

static void find_operators(void)
{
    bool was_busy = heap_thread.is_busy;
    heap_thread.is_busy = true;
#define FIND(name, ...) next##name = (operator_function *)dlsym(RTLD_NEXT, #name);
    EACH_NEW(FIND)
    EACH_DELETE(FIND)
    dlerror();
    uint64_t calls = heap_thread.calls;
    if (next_Znwm && next_ZdlPv)
        next_ZdlPv((uintptr_t)next_Znwm(1, 0, 0), 0, 0);
    deletes_through_free = !next_Znwm || heap_thread.calls != calls;
    heap_thread.is_busy = was_busy;
    __atomic_store_n(&is_ready, true, __ATOMIC_RELEASE);
}

static void prepare(void)
{
    if (!__atomic_load_n(&is_ready, __ATOMIC_ACQUIRE))
        pthread_once(&once, find_operators);
}

/* For a C program's C++ plug-in, whose standard library is out of the search order. */
static void *allocate_alone(const char *name, size_t size_bytes, size_t alignment, bool throws)
{
    void *block = alignment ? aligned_alloc(alignment, size_bytes) : malloc(size_bytes);
    if (block || !throws)
        return block;
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
    library = library ? library : dlopen("libc++.so.1", RTLD_LAZY | RTLD_NOLOAD);
    operator_function *thrower = library ? (operator_function *)dlsym(library, name) : NULL;
    if (!thrower)
        abort();
    return thrower(size_bytes, alignment, 0);
}

#define DEFINE_NEW(name, is_aligned, throws)                                                       \
    EXPORT __attribute__((section("operator_new"))) void *name(size_t size_bytes,                  \
                                                               uintptr_t second, uintptr_t third)  \
    {                                                                                              \
        prepare();                                                                                 \
        uint64_t calls = heap_thread.calls;                                                        \
        void *block = next##name                                                                   \
                          ? next##name(size_bytes, second, third)                                  \
                          : allocate_alone(#name, size_bytes, is_aligned ? second : 0, throws);    \
        if (!deletes_through_free && heap_thread.calls == calls)                                   \
            heap_add(block, size_bytes, NULL, __builtin_frame_address(0));                         \
        return block;                                                                              \
    }
EACH_NEW(DEFINE_NEW)

#define DEFINE_DELETE(name, ...)                                                                   \
    EXPORT void name(void *block, uintptr_t second, uintptr_t third)                               \
    {                                                                                              \
        prepare();                                                                                 \
        if (!deletes_through_free)                                                                 \
            heap_remove(block);                                                                    \
        if (next##name)                                                                            \
            next##name((uintptr_t)block, second, third);                                           \
        else                                                                                       \
            free(block);                                                                           \
    }
EACH_DELETE(DEFINE_DELETE)

bool is_in_operator_new(uint64_t address)
{
    extern const char __start_operator_new[] __attribute__((visibility("hidden")));
    extern const char __stop_operator_new[] __attribute__((visibility("hidden")));
    return address >= (uint64_t)__start_operator_new && address < (uint64_t)__stop_operator_new;
}
