/* Every call to the loader replaces the error that dlerror would return, and frees the text that it last did.
 * The program may still want either. This sets them aside, where glibc shows where it keeps them. */
#ifndef REGUL_BASE_DL_ERROR_H
#define REGUL_BASE_DL_ERROR_H

/* Learns that place, at the cost of the present error. */
void regul_dl_error_find(void);

void *regul_dl_error_take(void);
void regul_dl_error_put_back(void **taken);

/* Until the end of the block. */
// NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration
#define REGUL_SPARE_DL_ERROR                                                                                 \
    __attribute__((cleanup(regul_dl_error_put_back), unused)) void *spared_dl_error = regul_dl_error_take()
// NOLINTEND(bugprone-macro-parentheses)

#endif
