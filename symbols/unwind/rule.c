#include "symbols/unwind/rule.h"

#include <dwarf.h>
#include <stdlib.h>

#include "symbols/unwind/arch.h"
#include "symbols/unwind/expression.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dwarf_Frame, free)

static Saved in_register(uint64_t base, uint64_t offset)
{
	return (Saved){ .how = SAVED_IN_REGISTER, .base = (uint8_t)MIN(base, UINT8_MAX), .offset = (int32_t)offset };
}

static Saved at_cfa(unsigned number, int32_t offset)
{
	return (Saved){ .number = (uint8_t)number, .how = SAVED_AT_CFA, .offset = offset };
}

static bool read_cfa(Dwarf_Frame *frame, Saved *cfa)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0 || count > UINT8_MAX)
		return false;
	if (count == 1 && ops[0].atom == DW_OP_bregx)
		*cfa = in_register(ops[0].number, ops[0].number2);
	else
		*cfa = (Saved){ .how = SAVED_AS_EXPRESSION, .ops = ops, .op_count = (uint8_t)count };
	return true;
}

/* A register that was left alone is in itself. libdw spells the simple rules as operations in the caller's array. */
static bool read_register(Dwarf_Frame *frame, unsigned number, Saved *saved)
{
	Dwarf_Op simple[3];
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)number, simple, &ops, &count) != 0 || count > UINT8_MAX)
		return false;
	bool is_value = count > 0 && ops[count - 1].atom == DW_OP_stack_value;
	if (count == 0)
		*saved = ops ? (Saved){ .how = SAVED_NOWHERE } : in_register(number, 0);
	else if (ops != simple)
		*saved = (Saved){ .how = is_value ? SAVED_AS_EXPRESSION : SAVED_AT_EXPRESSION,
				  .ops = ops,
				  .op_count = (uint8_t)count };
	else if (ops[0].atom == DW_OP_regx)
		*saved = in_register(ops[0].number, 0);
	else if (!is_value)
		*saved = at_cfa(number, count > 1 ? (int32_t)ops[1].number : 0);
	else
		return false;
	saved->number = (uint8_t)number;
	return true;
}

/* An undefined register counts as unchanged, since that is what libdw calls some that no rule mentions. */
static bool is_changed(const Saved *saved)
{
	return saved->how != SAVED_NOWHERE && !(saved->how == SAVED_IN_REGISTER && saved->base == saved->number);
}

bool rule_from_cfi(Rule *rule, UnwindArch arch, Dwarf_CFI *cfi, uint64_t address)
{
	const Architecture *traits = &architectures[arch];
	g_autoptr(Dwarf_Frame) frame = NULL;
	bool is_signal_frame = false;
	Rule found = { 0 };

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
		return false;
	int return_address = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	if (return_address < 0 || !read_cfa(frame, &found.cfa) ||
	    !read_register(frame, (unsigned)return_address, &found.return_address))
		return false;

	found.is_signal_frame = is_signal_frame;
	for (unsigned number = 0; number < traits->count; number++) {
		Saved saved;
		bool matters = is_signal_frame || number == traits->sp || (traits->preserved >> number & 1);
		if (matters && read_register(frame, number, &saved) && is_changed(&saved))
			found.registers[found.count++] = saved;
	}
	*rule = found;
	return true;
}

void rule_for_function_entry(Rule *rule, UnwindArch arch)
{
	const Architecture *traits = &architectures[arch];

	if (arch == UNWIND_ARM64)
		*rule = (Rule){ .cfa = in_register(traits->sp, 0),
				.return_address = in_register(traits->return_address, 0) };
	else
		*rule = (Rule){ .cfa = in_register(traits->sp, traits->word_size),
				.return_address = at_cfa(0, -traits->word_size) };
}

void rule_for_outermost(Rule *rule, UnwindArch arch)
{
	*rule = (Rule){ .cfa = in_register(architectures[arch].sp, 0) };
}

void rule_for_arm64_sigreturn(Rule *rule)
{
	/* The kernel's rt_sigframe: a siginfo, the head of a ucontext, the fault address, then x0 to x30, sp and pc. */
	const uint64_t saved_registers = 128 + 176 + 8;
	const Architecture *traits = &architectures[UNWIND_ARM64];

	*rule = (Rule){ .is_signal_frame = true,
			.count = traits->count,
			.cfa = in_register(traits->sp, saved_registers),
			.return_address = at_cfa(0, traits->count * traits->word_size) };
	for (unsigned number = 0; number < rule->count; number++)
		rule->registers[number] = at_cfa(number, (int32_t)number * traits->word_size);
}

static inline UnwindResult recover(const Saved *saved, const FrameState *frame, size_t word_size, uint64_t *value)
{
	uint64_t address = frame->cfa + (uint64_t)(int64_t)saved->offset;

	if (saved->how == SAVED_IN_REGISTER) {
		if (!register_known(frame->registers, saved->base))
			return UNWIND_NO_RULE;
		*value = frame->registers->values[saved->base] + (uint64_t)(int64_t)saved->offset;
		return UNWIND_STEPPED;
	}
	if (G_UNLIKELY(saved->how != SAVED_AT_CFA)) {
		UnwindResult result = expression_evaluate(saved->ops, saved->op_count, frame, &address);
		*value = address;
		if (result != UNWIND_STEPPED || saved->how == SAVED_AS_EXPRESSION)
			return result;
	}
	return stack_read(frame->stack, address, word_size, value) ? UNWIND_STEPPED : UNWIND_EXHAUSTED;
}

/* After a step by frame pointer on arm64 the stack pointer is unknown, but the frame pointer points at the place
 * where this rule says that the caller's was saved. */
static bool cfa_from_frame_pointer(const Rule *rule, const UnwindRegisters *registers, uint64_t *cfa)
{
	const Architecture *arch = &architectures[registers->arch];

	if (register_known(registers, arch->sp) || !register_known(registers, arch->fp))
		return false;
	for (unsigned i = 0; i < rule->count; i++) {
		if (rule->registers[i].number == arch->fp && rule->registers[i].how == SAVED_AT_CFA) {
			*cfa = registers->values[arch->fp] - (uint64_t)(int64_t)rule->registers[i].offset;
			return true;
		}
	}
	return false;
}

/* Compilers go on describing a register's slot after an epilogue has popped it, when it lies below the copy. */
static bool was_popped(const Saved *saved, const FrameState *frame)
{
	return saved->how == SAVED_AT_CFA && frame->cfa + (uint64_t)(int64_t)saved->offset < frame->stack->address;
}

static void restore_registers(const Rule *rule, const FrameState *frame, UnwindRegisters *registers)
{
	const Architecture *arch = &architectures[registers->arch];
	uint64_t values[UNWIND_REGISTER_COUNT];
	uint32_t recovered = 0;

	for (unsigned i = 0; i < rule->count; i++)
		if (recover(&rule->registers[i], frame, arch->word_size, &values[i]) == UNWIND_STEPPED)
			recovered |= 1U << i;

	registers->known &= arch->preserved;
	register_set(registers, arch->sp, frame->cfa);
	for (unsigned i = 0; i < rule->count; i++) {
		if (recovered >> i & 1)
			register_set(registers, rule->registers[i].number, values[i]);
		else if (!was_popped(&rule->registers[i], frame))
			registers->known &= ~(1U << rule->registers[i].number);
	}
}

UnwindResult rule_apply(const Rule *rule, UnwindRegisters *registers, const StackCopy *stack)
{
	const Architecture *arch = &architectures[registers->arch];
	FrameState frame = { .registers = registers, .stack = stack };
	uint64_t cfa = 0;
	uint64_t pc = 0;

	if (rule->cfa.how == SAVED_NOWHERE)
		return UNWIND_NO_RULE;
	if (rule->return_address.how == SAVED_NOWHERE)
		return UNWIND_OUTERMOST;
	UnwindResult result = recover(&rule->cfa, &frame, arch->word_size, &cfa);
	if (result != UNWIND_STEPPED && !cfa_from_frame_pointer(rule, registers, &cfa))
		return result;
	if (!rule->is_signal_frame && cfa < registers->values[arch->sp])
		return UNWIND_NO_RULE;
	frame.cfa = cfa;
	result = recover(&rule->return_address, &frame, arch->word_size, &pc);
	if (result != UNWIND_STEPPED)
		return result;
	if (!(pc & arch->code_mask))
		return UNWIND_OUTERMOST;

	restore_registers(rule, &frame, registers);
	registers->pc = pc & arch->code_mask;
	registers->interrupted = rule->is_signal_frame;
	return rule->is_signal_frame ? UNWIND_SIGNAL_FRAME : UNWIND_STEPPED;
}
