/* Reaches one region by several paths, within phases. */
#include <cstdlib>
#include <stdexcept>

#include "libregul/include/regul.h"

#define CALLED __attribute__((noinline))

static volatile int sink;

namespace solver
{
struct Mesh {
    CALLED bool operator<(int other) const
    {
#pragma omp parallel num_threads(2)
        sink = other;
        return sink < 0;
    }
};

CALLED void step(int number)
{
    sink = Mesh() < number;
}
} // namespace solver

CALLED static void start_timer(const char *name)
{
    regul_phase_begin(name);
    sink = 0;
}

CALLED static void tiny()
{
    sink = 1;
}

CALLED static void thrower()
{
    throw std::runtime_error("planted");
}

CALLED static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    sink = depth;
}

int main(int argc, char **argv)
{
    solver::step(0);
    start_timer("</script> \"é\"\x1b");
    for (int i = 0; i < 3; i++)
        solver::step(i);
    regul_phase_end();
    for (int i = argc > 1 ? std::atoi(argv[1]) : 0; i > 0; i--)
        tiny();
    try {
        thrower();
    } catch (const std::exception &) {
        descend(300);
    }
    solver::step(1);
    regul_phase_end(); /* one too many */
    return 0;
}
