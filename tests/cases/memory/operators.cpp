// Allocates with each kind of new, a different number of MiB each, which the comments give. It is a program,
// or a plug-in whose main is called by one that has no C++ library.
#include <cstdint>
#include <cstdlib>
#include <new>

constexpr size_t MIB = 1 << 20;

template <size_t mib> struct Plain {
    char bytes[mib * MIB];
};

template <size_t mib> struct alignas(4096) Aligned {
    char bytes[mib * MIB];
};

__attribute__((noinline)) static void touch(void *block, size_t mib)
{
    for (size_t i = 0; i < mib * MIB; i += 1024)
        static_cast<volatile char *>(block)[i] = 1;
}

static bool refuses_too_much()
{
    volatile size_t too_much = PTRDIFF_MAX / 2;
    static int handled;
    handled = 0;
    std::set_new_handler([] { handled++, std::set_new_handler(nullptr); });
    try {
        touch(new char[too_much], 0);
    } catch (const std::bad_alloc &) {
        char *volatile nothing = new (std::nothrow) char[too_much];
        return handled == 1 && !nothing;
    }
    return false;
}

int main()
{
    bool refused = refuses_too_much();
    void *plain = malloc(1 * MIB);                  // 1
    auto *array = new char[2 * MIB];                // 2
    auto *single = new Plain<3>;                    // 3
    auto *quiet = new (std::nothrow) char[4 * MIB]; // 4
    auto *aligned = new Aligned<5>;                 // 5
    auto *both = new (std::nothrow) Aligned<1>[6];  // 6
    void *blocks[] = {plain, array, single, quiet, aligned, both};
    for (size_t i = 0; i < 6; i++)
        touch(blocks[i], i + 1);
    bool is_aligned =
        (reinterpret_cast<uintptr_t>(blocks[4]) | reinterpret_cast<uintptr_t>(blocks[5])) % 4096 == 0;
    free(plain);
    delete[] array;
    delete single;
    delete[] quiet;
    delete aligned;
    delete[] both;
    return !(refused && is_aligned);
}
