/* Redirects functions that a loaded object defines, for every caller but regul and the object itself. It
 * rewrites the object's dynamic symbols in memory, so lazy binding, dlsym and objects that are loaded later,
 * with RTLD_DEEPBIND too, all find the replacement. Callers hold the loader's lock. */
#pragma once

#include "ompt_tool/loader/elf_object.h"

struct definition {
    const char *name;
    void *function;
    bool old_version; /* only programs that were linked with an older release call it */
};

/* Returns the replacement, or NULL to leave the function alone. */
typedef void *redirect_chooser(const struct definition *definition, void *context);

/* Returns false if the symbols cannot be written, or if memory ran out. */
bool redirect_functions(const struct elf_object *definer, redirect_chooser *choose, void *context);
