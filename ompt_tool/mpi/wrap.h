/* How an MPI function is wrapped. This folder is built once for each MPI. Nothing is exported under MPI's
 * names: libregul.so redirects the program's calls here. The macros in this file make the wrappers that
 * record, which a run that is not recorded never passes through. balance.h has the others. */
#pragma once

#include "libregul/ipc/mpi_wrappers.h"
#include "ompt_tool/mpi/mpi_4.h"

extern const struct regul_recorder *recorder;
extern const struct regul_balancer *attached_balancer;

struct mpi_call {
    int entered; /* 0 if the call is not recorded */
    int64_t sent_bytes, received_bytes;
};

#define ENTER(name, role)                                                                                    \
    ((struct mpi_call){recorder->enter("MPI_" #name, role, __builtin_return_address(0)), 0, 0})

/* Returns the result. */
int leave(const struct mpi_call *call, int result);

/* The linker gathers these into the list that regul_mpi_attach returns. */
#define REGISTER(name)                                                                                       \
    static const struct regul_wrapper entry_##name                                                           \
        __attribute__((used, section("wrappers"), aligned(sizeof(void *)))) = {#name, wrap_##name,           \
                                                                               &next_##name};

/* The function that a recording wrapper calls. DECLARE_NEXT must come before it. It is found by name at run
 * time, so a wrapper may be for a function that only a later release of the MPI has. */
#define DECLARE_NEXT(name) static void *next_##name;
#define NEXT(name) ((__typeof__(&PMPI_##name))next_##name)

/* The last argument notes what a successful call did. It may use the parameters and "call". */
#define WRAP_WITH(name, role, parameters, before, arguments, after)                                          \
    DECLARE_NEXT(name)                                                                                       \
    static int wrap_##name parameters                                                                        \
    {                                                                                                        \
        struct mpi_call call = ENTER(name, role);                                                            \
        before;                                                                                              \
        int result = NEXT(name)(UNWRAPPED arguments);                                                        \
        if (call.entered && result == MPI_SUCCESS)                                                           \
            (after);                                                                                         \
        return leave(&call, result);                                                                         \
    }                                                                                                        \
    REGISTER(name)

#define WRAP(name, role, parameters, arguments, after) WRAP_WITH(name, role, parameters, , arguments, after)

/* MPI's arguments are integers and pointers. On 64-bit Linux each takes one register or stack slot, so a
 * wrapper that does not look at them passes on as many words as the longest list has. Only
 * MPI_Rget_accumulate has more. */
#define WORD_DECLARATIONS                                                                                    \
    void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j, void *k, void *l
#define WORD_PARAMETERS (WORD_DECLARATIONS)
#define WORDS a, b, c, d, e, f, g, h, i, j, k, l
#define WITH_WORDS(function) ((volatile words_function){(words_function)(void (*)(void))(function)})(WORDS)
typedef int(*words_function) WORD_PARAMETERS;

/* Like WRAP, for a function that mpi.h need not declare. The last argument may use the words, and is
 * evaluated after each successful call, even one that is not recorded. */
#define WRAP_WORDS(name, role, after)                                                                        \
    DECLARE_NEXT(name)                                                                                       \
    static int wrap_##name WORD_PARAMETERS                                                                   \
    {                                                                                                        \
        struct mpi_call call = ENTER(name, role);                                                            \
        int result = WITH_WORDS(next_##name);                                                                \
        if (result == MPI_SUCCESS)                                                                           \
            (after);                                                                                         \
        return leave(&call, result);                                                                         \
    }                                                                                                        \
    REGISTER(name)

#define UNWRAPPED(...) __VA_ARGS__

/* Asks about the type only if there are elements, since a program may leave it undefined otherwise. */
int64_t bytes_of(int64_t count, MPI_Datatype type);

int64_t bytes_received(const MPI_Status *status);
