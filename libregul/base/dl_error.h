/* Every call to the dynamic loader replaces the error that dlerror would return, and frees the text that it
 * returned last. The program may still need either, so regul saves and restores them around its own calls.
 * That works only where glibc exports the variable that holds them. */
#pragma once

/* Looks that variable up. The lookup itself discards the pending error. */
void regul_dl_error_find(void);

void *regul_dl_error_take(void);
void regul_dl_error_put_back(void **taken);

/* Saves the error now, and restores it at the end of the enclosing block. */
// NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration
#define REGUL_PRESERVE_DL_ERROR                                                                              \
    __attribute__((cleanup(regul_dl_error_put_back), unused)) void *saved_dl_error = regul_dl_error_take()
// NOLINTEND(bugprone-macro-parentheses)
