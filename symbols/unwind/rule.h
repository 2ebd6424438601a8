/* How to find the caller's registers at one address: libdw's answer, boiled down to what is quick to apply. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/unwind.h"

typedef enum {
	SAVED_NOWHERE,       /* for a return address, the mark of the outermost frame */
	SAVED_AT_CFA,        /* in memory, at the canonical frame address plus offset */
	SAVED_IN_REGISTER,   /* the value is register `base` plus offset */
	SAVED_AT_EXPRESSION, /* in memory */
	SAVED_AS_EXPRESSION,
} SavedHow;

/* These have no padding, so that equal rules have equal bytes. */
typedef struct {
	uint8_t number;
	uint8_t how;
	uint8_t base;
	uint8_t op_count;
	int32_t offset;
	const Dwarf_Op *ops; /* owned by the Dwarf_CFI */
} Saved;

typedef struct {
	uint32_t is_signal_frame;
	uint32_t count;
	Saved cfa; /* SAVED_NOWHERE where there is no rule */
	Saved return_address;
	Saved registers[UNWIND_REGISTER_COUNT]; /* only `count` of them need exist */
} Rule;

static inline size_t rule_size(const Rule *rule)
{
	return offsetof(Rule, registers) + rule->count * sizeof(Saved);
}

/* False where cfi, which may be NULL, has nothing usable for the address. */
bool rule_from_cfi(Rule *rule, UnwindArch arch, Dwarf_CFI *cfi, uint64_t address);

/* Rules for code that comes with none. */
void rule_for_function_entry(Rule *rule, UnwindArch arch);
void rule_for_outermost(Rule *rule, UnwindArch arch);
void rule_for_arm64_sigreturn(Rule *rule);

UnwindResult rule_apply(const Rule *rule, UnwindRegisters *registers, const StackCopy *stack);
