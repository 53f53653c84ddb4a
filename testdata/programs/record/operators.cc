// forms() makes 6 allocations of 1260 bytes and leaks 8 of them.
#include <cstdlib>
#include <new>

struct alignas(128) Wide {
    char bytes[256];
};

static volatile std::size_t too_much = static_cast<std::size_t>(-1) / 4;

template <typename T> static T *kept(T *pointer)
{
    asm volatile("" : "+r"(pointer));
    return pointer;
}

extern "C" __attribute__((noipa)) void forms()
{
    delete kept(new int);
    delete[] kept(new char[400]);
    delete kept(new Wide);
    delete[] kept(new Wide[2]);
    delete[] kept(new (std::nothrow) double[10]);
    kept(new long);
}

int main()
{
    forms();
    if (kept(new (std::nothrow) char[too_much]))
        std::abort();
    try {
        kept(new char[too_much]);
    } catch (const std::bad_alloc &) {
        return 0;
    }
    return 1;
}
