/* regul's interface for programs. Link with -lregul. */
#ifndef REGUL_H
#define REGUL_H

#include "regul_mem.h"

/* libregul.so defines the OpenMP runtime's commonest functions, so a linker that keeps only the libraries
 * which it needs might drop the runtime. This refers to a function that only the runtime has. */
#ifdef _OPENMP
#include <omp.h>
__attribute__((used)) static double (*const regul_keeps_the_runtime)(void) = omp_get_wtick;
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Begins a named phase on the calling thread: a step in the call paths of a recorded run. Phases nest. The
 * name is copied, up to 255 bytes. Where no run is recorded, this and regul_phase_end do nothing. */
void regul_phase_begin(const char *name);

/* Ends the calling thread's innermost phase. A phase that began in a parallel region cannot outlast it. */
void regul_phase_end(void);

#ifdef __cplusplus
}
#endif

#endif
