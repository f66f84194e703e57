/* The machine code of the hooks. Stub number i saves the argument registers, calls hook_dispatch(i), restores
 * them and jumps to the address that it returned. The assembler includes this file too. */
#pragma once

#define HOOK_COUNT 4096
#define HOOK_STUB_BYTES 16

#ifndef __ASSEMBLER__
extern char hook_stubs[HOOK_COUNT][HOOK_STUB_BYTES] __attribute__((visibility("hidden")));
void *hook_dispatch(unsigned index);
#endif
