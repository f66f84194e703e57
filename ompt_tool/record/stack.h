/* Finds the functions that lead to a call. Unwinding is slow, so each stack is unwound once, and cached. It
 * is recognised by finding the same return addresses in the same places. */
#pragma once

#include "ompt_tool/record/thread.h"

/* Opens the unwinder, while the program is starting. */
void record_stack_prepare(void);

/* The node of a call, below the functions that lie between the top frame and the caller, or NULL. It fills in
 * the key's site. The hint is any address that tells this call from most others. If kept is given, it gets
 * the stack, which a phase keeps in its frame. */
struct live_node *record_locate(struct record_thread *thread, struct record_key key, const void *hint,
                                const struct record_stack **kept);
