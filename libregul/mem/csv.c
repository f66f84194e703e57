#include "libregul/mem/csv.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "libregul/base/csv.h"
#include "libregul/base/message.h"
#include "libregul/mem/error.h"
#include "libregul/mem/names.h"

static void write_sample(FILE *out, const struct regul_mem_sample *sample)
{
    const char *access = sample->access == REGUL_MEM_READS    ? "read"
                         : sample->access == REGUL_MEM_WRITES ? "write"
                                                              : "fault";
    fprintf(out, "1,%" PRIu64 ",%d,%d,%d,%s,0x%" PRIx64 ",0x%" PRIx64 ",%u,%s,%d,%d,0x%" PRIx64 ",",
            sample->time_ns, sample->thread, sample->cpu, sample->cpu_node, access, sample->instruction,
            sample->address, sample->latency_cycles, regul_mem_level_name(sample->level), sample->node,
            sample->remote, sample->source);
    if (sample->name) {
        char name[REGUL_MAX_RANGE_NAME];
        snprintf(name, sizeof name, "%s", sample->name);
        regul_csv_put_text(out, regul_printable(name));
    }
    putc('\n', out);
}

int regul_samples_write(int fd, const struct regul_mem_sample *samples, size_t count)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    FILE *out = copy < 0 ? NULL : fdopen(copy, "w");
    if (!out) {
        int code = errno;
        if (copy >= 0)
            close(copy);
        return regul_mem_fail(code, "the descriptor for the samples is not open for writing");
    }
    fputs("version,time_ns,thread,cpu,cpu_node,access,instruction,address,latency_cycles,level,node,remote,"
          "source,name\n",
          out);
    for (size_t i = 0; i < count && !ferror(out); i++)
        write_sample(out, &samples[i]);
    int code = ferror(out) ? errno : 0;
    if (fclose(out) != 0 && !code)
        code = errno;
    return code ? regul_mem_fail(code, "the samples could not all be written; the session still has them")
                : 0;
}
