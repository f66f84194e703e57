/* Finds the address that a thread was accessing at a timer interrupt, by decoding its instructions. This
 * replaces PMU samples on a machine without them. x86-64 only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The sample_regs_user mask for the registers that decoding needs, or 0 where nothing can be decoded. */
uint64_t operand_registers(void);

struct interrupt_state {
    uint64_t instruction; /* the address of the next instruction to run */
    const uint8_t *code;  /* its bytes */
    size_t before, after; /* the readable bytes before code, and from code on */
    const uint64_t *registers;
};

struct operand {
    uint64_t address;
    bool writes;
    bool exact; /* if false, the address is only the array's base, or 0 */
};

/* A CPU takes an interrupt after the instruction that stalled it has retired. So this finds the memory
 * operand of the previous instruction, or else that of the next. Returns false if neither has one. */
bool operand_find(const struct interrupt_state *at, struct operand *operand);
