/* The program closes every descriptor and reuses the numbers for sockets. regul must not write to, read
 * from or close any of them, and must not reuse a closed standard input. */
#include <fcntl.h>
#include <sys/socket.h>

#include "tests/cases/hosts/region.h"

#define LIMIT 1000

static void work_for_a_while(void)
{
    make_calls(checked_region);
    for (int i = 0; i < 12; i++) {
        usleep(10000);
        checked_region(true);
    }
}

int main(void)
{
    close(0);
    work_for_a_while();
    CHECK(open("/dev/null", O_RDONLY) == 0);
    closefrom(3);
    int ends[LIMIT], made = 0; /* regul may open a file again meanwhile, so the numbers can have gaps */
    for (; made < LIMIT && socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends + made) == 0; made += 2)
        CHECK(write(ends[made], "x", 1) == 1 && write(ends[made + 1], "x", 1) == 1);
    work_for_a_while();
    for (int i = 0; i < made; i++) {
        char text[8];
        CHECK(read(ends[i], text, sizeof text) == 1 && text[0] == 'x');
    }
    puts("ok");
}
