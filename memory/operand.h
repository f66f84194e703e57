/* Works out, from the registers at a clock's interrupt, which memory a thread was busy with. That stands in
 * for the samples of a PMU, on x86-64. */
#ifndef REGUL_MEMORY_OPERAND_H
#define REGUL_MEMORY_OPERAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kernel's AX, BX, CX, DX, SI, DI, BP, SP and R8 to R15. */
#ifdef __x86_64__
#define OPERAND_REGISTERS UINT64_C(0xff00ff)
#else
#define OPERAND_REGISTERS UINT64_C(0)
#endif

struct interruption {
    uint64_t instruction; /* the next to run */
    const uint8_t *code;  /* its bytes */
    size_t before, after; /* how many can be read before those, and from there on */
    const uint64_t *registers;
};

struct operand {
    uint64_t address;
    bool writes;
    bool exact; /* otherwise the address is at best the array's, and at worst 0 */
};

/* A CPU takes an interrupt once the instruction that it waits for is done, so this takes the access of the
 * instruction before, or failing that of the next. Returns false if neither has one. */
bool operand_find(const struct interruption *at, struct operand *operand);

#endif
