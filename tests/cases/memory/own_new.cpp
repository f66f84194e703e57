// A plug-in with a new and a delete of its own. Its main fails unless both are the ones that it uses.
#include <cstdlib>
#include <new>

static int calls;

void *operator new(std::size_t size)
{
    calls++;
    return std::malloc(size);
}

void operator delete(void *block) noexcept
{
    calls++;
    std::free(block);
}

void operator delete(void *block, std::size_t size) noexcept
{
    static_cast<void>(size);
    operator delete(block);
}

int main()
{
    calls = 0;
    static char *volatile block;
    block = new char;
    delete block;
    return calls == 2 ? 0 : 1;
}
