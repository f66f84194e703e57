/* The PMUs of a hybrid CPU. Each kind of core has its own, and an event belongs to one of them. While a
 * thread runs on another kind of core its event stands still, and the kernel reports no error. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#define REGUL_MAX_CORE_KINDS 4

struct regul_core_kinds {
    int count; /* 0 if all cores are alike */
    struct regul_core_kind {
        uint32_t type; /* for a perf_event_attr */
        cpu_set_t cpus;
    } kind[REGUL_MAX_CORE_KINDS];
};

void regul_core_kinds_read(struct regul_core_kinds *kinds);

/* Whether this is a generic hardware event whose config leaves the choice of the PMU to the kernel. */
bool regul_event_is_generic(uint32_t type, uint64_t config);

/* The config that counts such an event on one kind of core. */
uint64_t regul_core_kind_config(const struct regul_core_kind *kind, uint64_t config);

/* Returns whether an event counts on only one kind of core, and then sets cpus to those cores. The set is
 * empty if the kernel does not say which kind it is, as for a raw or generic event on Arm. */
bool regul_core_kinds_limit(const struct regul_core_kinds *kinds, uint32_t type, uint64_t config,
                            cpu_set_t *cpus);
