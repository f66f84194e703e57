#include "memory/operand.h"

#include <Zydis/Zydis.h>

#include "libregul/base/util.h"

/* x86 decoding that starts at an arbitrary byte resynchronizes within a few instructions. */
#define RESYNC_BYTES 64

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

uint64_t operand_registers(void)
{
#ifdef __x86_64__
    return 0xff00ff; /* AX, BX, CX, DX, SI, DI, BP, SP and R8 to R15 */
#else
    return 0;
#endif
}

static bool decode_previous(const ZydisDecoder *decoder, const struct interrupt_state *at,
                            struct decoded *decoded)
{
    for (size_t start = MIN(at->before, RESYNC_BYTES); start > 0; start--) {
        size_t left = start;
        ZydisDecodedInstruction step;
        while (ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder, NULL, at->code - left, left, &step))) {
            if (step.length == left)
                return ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder, at->code - left, left,
                                                           &decoded->instruction, decoded->operands));
            left -= step.length;
        }
    }
    return false;
}

static bool overwrites(const struct decoded *decoded, ZydisRegister name)
{
    for (int i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) == name)
            return true;
    }
    return false;
}

/* Gets a register's value from before the instruction. Fails if the instruction is done and overwrote it. */
static bool read_register(const struct interrupt_state *at, const struct decoded *decoded, bool done,
                          ZydisRegister name, uint64_t *value)
{
    static const int kernel_order[] = {0, 2, 3, 1, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    *value = 0;
    if (name == ZYDIS_REGISTER_RIP)
        *value = at->instruction + (done ? 0 : decoded->instruction.length);
    else if (name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15 && !(done && overwrites(decoded, name)))
        *value = at->registers[kernel_order[name - ZYDIS_REGISTER_RAX]];
    else
        return name == ZYDIS_REGISTER_NONE;
    return true;
}

/* If the instruction overwrote its base or its index register, the other probably points at the array. */
static void compute_address(const struct interrupt_state *at, const struct decoded *decoded, bool done,
                            const ZydisDecodedOperandMem *memory, struct operand *found)
{
    uint64_t base, index;
    bool has_base = read_register(at, decoded, done, memory->base, &base);
    bool has_index = read_register(at, decoded, done, memory->index, &index);
    bool flat = memory->segment != ZYDIS_REGISTER_FS && memory->segment != ZYDIS_REGISTER_GS;
    found->exact = flat && has_base && has_index;
    if (found->exact)
        found->address = base + index * memory->scale + memory->disp.value;
    else if (flat && (has_base || (index && memory->scale == 1)))
        found->address = base + index + MAX(memory->disp.value, 0);
    else
        found->address = 0;
}

static bool find_access(const struct interrupt_state *at, const struct decoded *decoded, bool done,
                        struct operand *found)
{
    ZydisInstructionCategory category = decoded->instruction.meta.category;
    if (category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP ||
        (done && decoded->instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE))
        return false;
    for (int i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN) {
            compute_address(at, decoded, done, &operand->mem, found);
            found->writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
            return true;
        }
    }
    return false;
}

bool operand_find(const struct interrupt_state *at, struct operand *operand)
{
    ZydisDecoder decoder;
    struct decoded previous, next;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, at->code, at->after, &next.instruction, next.operands)))
        return false;
    /* A repeated string instruction can be interrupted halfway, and is then the one to blame. */
    bool midway = next.instruction.attributes & ZYDIS_ATTRIB_HAS_REP;
    return (!midway && decode_previous(&decoder, at, &previous) &&
            find_access(at, &previous, true, operand)) ||
           find_access(at, &next, false, operand);
}
