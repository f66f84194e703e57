#include <stdlib.h>
#include <string.h>

#include "daemon/keeper.h"
#include "daemon/private.h"
#include "libregul/message.h"

int main(int argc, char **argv)
{
    regul_message_prefix = "reguld";
    if (argc == 2 && strcmp(argv[1], "--keep") == 0)
        return keeper_main();
    if (argc == 4 && strcmp(argv[1], "--private") == 0)
        return private_main(argv[2], (int)strtol(argv[3], NULL, 10));
    regul_message("'regul run --fill' starts this program.");
    return 125;
}
