#include "calib/store.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <time.h>

#include "libregul/base/replace.h"
#include "libregul/store/model_file.h"

static json_t *describe_costs(const struct regul_model *model)
{
    json_t *costs = json_object();
    for (int way = 0; way < REGUL_WAY_COUNT; way++)
        if (model->cost_ns[way] > 0)
            json_object_set_new(costs, regul_model_cost_names[way], json_real(model->cost_ns[way]));
    return costs;
}

static json_t *describe_counter(const struct regul_model *model)
{
    if (!model->event[0])
        return json_null();
    json_t *cores = json_array(), *lines = json_array();
    for (int read = 0; read < model->counts; read++) {
        json_array_append_new(cores, json_integer(model->cores[read]));
        for (int count = 1; count < model->counts; count++) {
            const struct regul_model_line *line = &model->line[read][count];
            json_array_append_new(lines, json_pack("{si si sf sf sf sf sf}", "read_on", model->cores[read],
                                                   "cores", model->cores[count], "intercept", line->intercept,
                                                   "slope", line->slope, "floor", line->floor, "ceiling",
                                                   line->ceiling, "error", line->error));
        }
    }
    return json_pack("{ss ss sf so so}", "event", model->event, "kernel_event", model->kernel_event, "error",
                     model->error, "cores", cores, "lines", lines);
}

int calib_store_model(const char *path, const struct regul_model *model)
{
    struct regul_fingerprint machine;
    regul_fingerprint_read(&machine);
    char created[32];
    strftime(created, sizeof created, "%Y-%m-%dT%H:%M:%SZ", gmtime(&(time_t){time(NULL)}));
    json_t *root = json_pack("{ss si ss s{ss ss si} so so}", "format", REGUL_MODEL_FORMAT, "version",
                             REGUL_MODEL_VERSION, "created", created, "machine", "cpu", machine.cpu, "id",
                             machine.id, "cpus", machine.cpus, "costs_ns", describe_costs(model), "counter",
                             describe_counter(model));
    char *text = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    int result = text ? regul_replace_text(path, text) : -EINVAL;
    free(text);
    json_decref(root);
    return result;
}
