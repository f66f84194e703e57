/* Calls MPI without starting it, and so without the plug-ins that need the library under its own name. */
#include <mpi.h>
#include <stdio.h>

int main(void)
{
    int version = 0, subversion;
    MPI_Get_version(&version, &subversion);
    puts(version >= 3 ? "ok" : "wrong");
}
