// Containers must be named after the program's lines, not the library's.
#include <vector>

namespace grid
{
double cells[1 << 18];
}

int main()
{
    std::vector<double> large(1 << 20, 1.0); // large
    std::vector<double> small(1 << 19, 2.0); // small
    for (volatile double &cell : grid::cells)
        cell = *static_cast<volatile double *>(large.data()) + *static_cast<volatile double *>(small.data());
}
