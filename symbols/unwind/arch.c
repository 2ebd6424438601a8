#include "symbols/unwind/arch.h"

#include <elf.h>
#include <linux/perf_event.h>

#include "libutil/cursor.h"

const Architecture architectures[ARCHITECTURE_COUNT] = {
	[UNWIND_X86_64] = { .machine = EM_X86_64,
			    .word_size = 8,
			    .sp = 7,
			    .fp = 6,
			    .return_address = 16,
			    .count = 16,
			    .preserved = 0xf048, /* rbx, rbp and r12 to r15 */
			    .code_mask = UINT64_MAX },
	[UNWIND_I386] = { .machine = EM_386,
			  .word_size = 4,
			  .sp = 4,
			  .fp = 5,
			  .return_address = 8,
			  .count = 8,
			  .preserved = 0xe8, /* ebx, ebp, esi and edi */
			  .code_mask = UINT32_MAX },
	[UNWIND_ARM64] = { .machine = EM_AARCH64,
			   .word_size = 8,
			   .sp = 31,
			   .fp = 29,
			   .return_address = 30,
			   .count = 32,
			   .preserved = 0x3ff80000, /* x19 to x29 */
			   .code_mask = (UINT64_C(1) << 48) - 1 },
};

enum {
	PROGRAM_COUNTER = -1,
	UNUSED = -2,
};

/* The DWARF number of the register that perf numbers `bit`. */
static int dwarf_number(UnwindArch arch, unsigned bit)
{
	/* perf's order on x86 is ax, bx, cx, dx, si, di, bp, sp, ip, and from 16 on r8 to r15. */
	static const int x86_64[] = { 0, 3, 2, 1, 4, 5, 6, 7, PROGRAM_COUNTER };
	static const int x86_32[] = { 0, 3, 1, 2, 6, 7, 5, 4, PROGRAM_COUNTER };

	if (arch == UNWIND_ARM64)
		return bit < 32 ? (int)bit : bit == 32 ? PROGRAM_COUNTER : UNUSED;
	if (bit < G_N_ELEMENTS(x86_64))
		return arch == UNWIND_X86_64 ? x86_64[bit] : x86_32[bit];
	return arch == UNWIND_X86_64 && bit >= 16 && bit < 24 ? (int)bit - 8 : UNUSED;
}

/* Every general register: assembly code and functions that realign the stack keep their frame in any of them. */
uint64_t unwind_sample_regs_mask(void)
{
#if defined(__x86_64__)
	return 0xff01ff;
#elif defined(__i386__)
	return 0x1ff;
#elif defined(__aarch64__)
	return 0x1ffffffff;
#else
	return 0;
#endif
}

bool unwind_arch_parse(const char *name, UnwindArch *arch)
{
	if (g_strcmp0(name, "x86_64") == 0)
		*arch = UNWIND_X86_64;
	else if (g_strcmp0(name, "aarch64") == 0 || g_strcmp0(name, "arm64") == 0)
		*arch = UNWIND_ARM64;
	else if (name && g_pattern_match_simple("i?86", name))
		*arch = UNWIND_I386;
	else
		return false;
	return true;
}

bool unwind_registers_load(UnwindRegisters *registers, UnwindArch arch, uint64_t abi, uint64_t mask, const void *bytes,
			   size_t size)
{
	Cursor cursor = cursor_over(bytes, size);
	bool narrow = abi == PERF_SAMPLE_REGS_ABI_32;
	bool has_pc = false;

	if (abi == PERF_SAMPLE_REGS_ABI_NONE || (narrow && arch == UNWIND_ARM64))
		return false;
	*registers = (UnwindRegisters){ .arch = narrow ? UNWIND_I386 : arch, .interrupted = true };
	for (; mask; mask &= mask - 1) {
		int number = dwarf_number(registers->arch, (unsigned)__builtin_ctzll(mask));
		uint64_t value = cursor_u64(&cursor) & (narrow ? UINT32_MAX : UINT64_MAX);

		if (number == PROGRAM_COUNTER) {
			registers->pc = value;
			has_pc = true;
		} else if (number != UNUSED) {
			register_set(registers, (unsigned)number, value);
		}
	}
	return !cursor.failed && has_pc && register_known(registers, architectures[registers->arch].sp);
}

uint64_t unwind_registers_sp(const UnwindRegisters *registers)
{
	return registers->values[architectures[registers->arch].sp];
}

UnwindResult unwind_step_frame_pointer(UnwindRegisters *registers, const StackCopy *stack)
{
	const uint64_t largest_frame = 8 << 20;
	const Architecture *arch = &architectures[registers->arch];
	uint64_t fp = registers->values[arch->fp];
	uint64_t caller_fp;
	uint64_t pc;

	if (!register_known(registers, arch->fp) || fp - registers->values[arch->sp] > largest_frame ||
	    fp % arch->word_size != 0)
		return UNWIND_NO_RULE;
	if (!stack_read(stack, fp, arch->word_size, &caller_fp) ||
	    !stack_read(stack, fp + arch->word_size, arch->word_size, &pc))
		return UNWIND_EXHAUSTED;
	if (!(pc & arch->code_mask))
		return UNWIND_NO_RULE;

	registers->pc = pc & arch->code_mask;
	registers->interrupted = false;
	registers->known = 0;
	register_set(registers, arch->fp, caller_fp);
	register_set(registers, arch->sp, fp + (uint64_t)2 * arch->word_size);
	/* On arm64 the pair may lie anywhere in the frame, so that was only a lower bound. */
	if (registers->arch == UNWIND_ARM64)
		registers->known &= ~(1U << arch->sp);
	return UNWIND_STEPPED;
}
