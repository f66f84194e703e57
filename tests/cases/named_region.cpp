// One region, in a function whose name is mangled. It prints the line of its directive.
#include <cstdio>

namespace physics
{
struct Grid {
    double cells[64] = {};
    int relax(int count, double step);
};

__attribute__((noinline)) int Grid::relax(int count, double step)
{
    const int line = __LINE__ + 1;
#pragma omp parallel for
    for (int i = 0; i < count; i++)
        cells[i] += step;
    return line;
}
} // namespace physics

int main(int argc, char **)
{
    physics::Grid grid;
    std::printf("%d\n", grid.relax(32 + argc, argc));
}
