/* launch PROGRAM: runs the events that come before exec, and then the program. LAUNCH_PRELOAD becomes its
 * LD_PRELOAD. */
#include <stdlib.h>
#include <unistd.h>

#include "events.h"

int main(int argc, char **argv)
{
    const char *library = getenv("LAUNCH_PRELOAD"), *list = getenv("SURROUNDINGS");
    REQUIRE(argc > 1 && (!library || setenv("LD_PRELOAD", library, 1) == 0));
    for (struct event event; event_read(&list, &event);)
        REQUIRE(event.step != BEFORE_EXEC || event_run(&event, restrictions));
    execv(argv[1], argv + 1);
    event_fail("execv");
}
