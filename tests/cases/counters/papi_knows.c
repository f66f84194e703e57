/* papi_knows EVENT: exits with 0 if PAPI knows the event. It uses none of regul's code. */
#include <papi.h>

int main(int argc, char **argv)
{
    int code;
    return argc != 2 || PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
           PAPI_event_name_to_code(argv[1], &code) != PAPI_OK;
}
