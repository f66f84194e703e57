/* The overview of 'regul top': cores, programs with their regions, and jobs. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/queue/job_text.h"
#include "cli/top/view.h"
#include "libregul/base/util.h"
#include "libregul/ipc/link.h"
#include "report/output/region_name.h"
#include "report/output/short_name.h"
#include "report/run/reasons.h"

#define CPUS_PER_LINE 64

static void draw_machine(struct top_page *page, const struct regul_machine_status *machine)
{
    top_print(page, "%s daemon%s%s: %d cores, %d lent, other load %.1f", machine->system ? "System" : "Your",
              machine->dry_run ? " (dry run)" : "", machine->drained ? " (drained)" : "", machine->cores,
              machine->lent_cores, machine->other_load)
        ->heading = true;
    top_print(page, "Jobs recovered %.1f of the %.1f core-seconds that programs lent",
              (double)machine->recovered_ns / REGUL_SECOND, (double)machine->lent_ns / REGUL_SECOND);
    for (size_t at = 0; at < machine->cpus.size; at += CPUS_PER_LINE)
        top_print(page, "%-5s [%.*s]", at ? "" : "Cores", (int)MIN(machine->cpus.size - at, CPUS_PER_LINE),
                  machine->cpus.data + at);
    top_print(page, "      P program  j job  o other load  . idle");
}

/* A tilde marks a speedup that is predicted. */
static void format_speedup(char *text, size_t size, double speedup, bool predicted)
{
    if (speedup > 0)
        snprintf(text, size, "%s%.*f", predicted ? "~" : "", speedup < 9.995 ? 2 : speedup < 99.95, speedup);
    else
        snprintf(text, size, "-");
}

static void draw_program(struct top_page *page, const struct regul_program_status *program)
{
    char speedup[16], grant[16] = "-";
    format_speedup(speedup, sizeof speedup, program->speedup, program->predicted);
    if (program->granted_cores)
        snprintf(grant, sizeof grant, "%d", program->granted_cores);
    top_print(page, "%7d %-10.10s %-15s %4d/%-4d %5s %7s  %s%s", program->pid, job_user_name(program->uid),
              program->name, program->cores, program->full_cores, grant, speedup,
              !program->cores         ? "starting"
              : program->serial       ? "serial"
              : program->memory_bound ? "memory-bound"
                                      : "parallel",
              program->doubted ? ", idle" : "");
}

/* Names are cached, because reading line tables is slow. Files of other users' programs are never opened. */
static const char *name_region(const struct regul_link_region *region, bool own)
{
    static struct {
        char key[320], name[600];
    } cache[1024];
    static size_t count;
    const char *slash = strrchr(region->object, '/');
    char key[sizeof cache->key];
    snprintf(key, sizeof key, "%d%.256s+0x%" PRIx64, own, region->object, region->offset);
    for (size_t i = 0; i < MIN(count, REGUL_COUNT(cache)); i++)
        if (strcmp(cache[i].key, key) == 0)
            return cache[i].name;

    struct region_name place = {0};
    struct region_namer namer = {0};
    struct stat status;
    if (own && stat(region->object, &status) == 0 && S_ISREG(status.st_mode))
        place = region_name_find(
            &namer, &(struct regul_region_total){.object = (char *)region->object, .offset = region->offset});
    region_namer_close(&namer);
    size_t slot = count++ % REGUL_COUNT(cache);
    char *name = cache[slot].name;
    memcpy(cache[slot].key, key, sizeof key);
    if (*place.function.text && place.line)
        snprintf(name, sizeof cache->name, "%s:%d", short_name_fit(place.function.text, 16).text, place.line);
    else if (*place.function.text)
        snprintf(name, sizeof cache->name, "%s", short_name_fit(place.function.text, 22).text);
    else
        snprintf(name, sizeof cache->name, "%.13s+0x%" PRIx64, slash ? slash + 1 : region->object,
                 region->offset);
    return name;
}

static void draw_region(struct top_page *page, const struct regul_link_region *region, bool own)
{
    char speedup[16];
    format_speedup(speedup, sizeof speedup, region->speedup, region->predicted);
    top_print(page, "  %-22.22s %6.1fs %3d/%-3d %5s  %s%s", name_region(region, own),
              (double)region->time_ns / REGUL_SECOND, region->cores, region->team, speedup,
              region->way < REGUL_WAY_COUNT ? regul_way_prefixes[region->way] : "",
              region->reason < REGUL_WHY_COUNT ? regul_reasons[region->reason].label : "");
}

static void draw_programs(struct top_page *page, const struct reply *status)
{
    top_print(page, "    PID USER       PROGRAM           CORES   GRANT SPEEDUP  PHASE")->heading = true;
    int before = page->count;
    bool own = false, has_heading = false;
    size_t offset = 0;
    for (struct regul_bytes frame; (frame = reply_next(status, &offset)).size;) {
        struct regul_program_status program;
        struct regul_link_region region;
        if (regul_decode(frame.data, frame.size, &regul_program_layout, &program) == 0) {
            draw_program(page, &program);
            own = program.uid == geteuid();
            has_heading = false;
        } else if (regul_decode(frame.data, frame.size, &regul_region_layout, &region) == 0) {
            if (!has_heading)
                top_print(page, "  region                    time  cores speedup decision");
            has_heading = true;
            draw_region(page, &region, own);
        }
    }
    if (page->count == before)
        top_print(page, "        no regulated program is running");
}

static void draw_jobs(struct top_page *page, const struct reply *status, int64_t unstarted)
{
    top_print(page, "     ID USER       STATE    PRI     RUN     CPU  COMMAND")->heading = true;
    int before = page->count;
    struct regul_job job;
    for (size_t offset = 0; reply_next_job(status, &offset, &job);) {
        char command[400];
        job_command_line(&job, command, sizeof command);
        top_print(page, "%7" PRId64 " %-10.10s %-7s %4d %7s %7s  %s%s%s%s", job.id, job_user_name(job.uid),
                  job_state_word(&job), job.priority, job_duration(job.run_ns).text,
                  job_duration(job.cpu_ns).text, *job.note ? "(" : "", job.note, *job.note ? ") " : "",
                  command)
            ->job = job.id;
        unstarted -= job.state != REGUL_JOB_STARTED;
    }
    if (unstarted > 0)
        top_print(page, "        and %" PRId64 " more; see 'regul jobs'", unstarted);
    if (page->count == before)
        top_print(page, "        no job is queued or running");
}

void overview_draw(struct top_page *page, const struct reply *status)
{
    struct regul_machine_status machine;
    struct regul_bytes first = reply_next(status, &(size_t){0});
    regul_decode(first.data, first.size, &regul_machine_layout, &machine);
    draw_machine(page, &machine);
    top_print(page, "%s", "");
    draw_programs(page, status);
    top_print(page, "%s", "");
    draw_jobs(page, status, machine.unstarted_jobs);
}
