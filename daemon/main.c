/* The entry point of reguld. The same program also runs as a job's supervisor and as a private daemon. */
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/private.h"
#include "daemon/service.h"
#include "daemon/supervisor/supervisor.h"
#include "libregul/base/message.h"
#include "libregul/base/paths.h"
#include "libregul/base/util.h"

static const char help[] = "Usage: reguld [OPTION]...\n"
                           "Share the cores among regulated programs and a queue of jobs. It stays in the\n"
                           "foreground, logs to standard error, and reads its settings again on SIGHUP.\n\n"
                           "  --system        serve every user; needs root\n"
                           "  --config FILE   read FILE instead of regul.conf\n"
                           "  --check         check the configuration and exit\n"
                           "  --dry-run       log decisions, but start, stop and limit nothing\n"
                           "  --recover       save what can be read of a damaged queue, and exit\n"
                           "  --restore FILE  replace the queue with one from 'regul backup', and exit\n"
                           "  --help, --version";

/* The daemon leaves the current folder. */
static bool make_absolute(char path[static PATH_MAX], const char *given)
{
    char folder[PATH_MAX] = "";
    return (given[0] == '/' || getcwd(folder, sizeof folder)) &&
           snprintf(path, PATH_MAX, "%s%s%s", folder, *folder ? "/" : "", given) < PATH_MAX;
}

static bool resolve_config_path(struct service_options *options, const char *given)
{
    options->config_required = given != NULL;
    return given ? make_absolute(options->config_file, given)
                 : regul_path(options->config_file, PATH_MAX,
                              options->system ? REGUL_SYSTEM_CONFIG : REGUL_USER_CONFIG, "regul.conf") == 0;
}

static int restore(const struct service_options *options, const char *backup)
{
    char path[PATH_MAX];
    if (make_absolute(path, backup))
        return service_recover(options, path);
    regul_message("cannot find '%s'. Give --restore a full path.", backup);
    return EXIT_FAILED;
}

/* Otherwise the queue's database could get descriptor 2, and log lines would be written into it. */
static void occupy_standard_descriptors(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

int main(int argc, char **argv)
{
    regul_message_prefix = "reguld";
    if (argc == 2 && strcmp(argv[1], "--keep") == 0)
        return supervisor_main();
    if ((argc == 4 || argc == 5) && strcmp(argv[1], "--private") == 0)
        return private_main(argv[2], (int)strtol(argv[3], NULL, 10),
                            argc == 5 ? (int)strtol(argv[4], NULL, 10) : 1);

    static const struct option known[] = {
        {"system", 0, 0, 's'},  {"config", 1, 0, 'c'},  {"check", 0, 0, 'k'},
        {"dry-run", 0, 0, 'n'}, {"recover", 0, 0, 'r'}, {"restore", 1, 0, 'R'},
        {"help", 0, 0, 'h'},    {"version", 0, 0, 'v'}, {0}};
    static struct service_options options;
    const char *config_file = NULL, *backup = NULL;
    int action = 0;
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) >= 0 || optind < argc;) {
        if (option == 'h' || option == 'v')
            return puts(option == 'h' ? help : "reguld " REGUL_VERSION) < 0;
        if (option == '?' || option < 0) {
            regul_message("cannot understand '%s'. See 'reguld --help'.",
                          argv[option < 0 ? optind : MAX(optind - 1, 1)]);
            return EXIT_FAILED;
        }
        options.system |= option == 's';
        options.dry_run |= option == 'n';
        if (strchr("krR", option) && action && action != option) {
            regul_message("give only one of --check, --recover and --restore.");
            return EXIT_FAILED;
        }
        action = strchr("krR", option) ? option : action;
        backup = option == 'R' ? optarg : backup;
        config_file = option == 'c' ? optarg : config_file;
    }
    if (!resolve_config_path(&options, config_file)) {
        regul_message("cannot find the configuration. Set HOME, or give --config with a full path.");
        return EXIT_FAILED;
    }
    if (action == 'k')
        return service_check(&options);
    if (options.system && geteuid() != 0) {
        regul_message(
            "--system needs root, to run each job as its owner. Leave it out for a daemon of your own.");
        return EXIT_FAILED;
    }
    occupy_standard_descriptors();
    if (backup)
        return restore(&options, backup);
    return action == 'r' ? service_recover(&options, NULL) : service_run(&options);
}
