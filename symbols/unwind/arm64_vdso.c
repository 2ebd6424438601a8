#include "symbols/unwind/arm64_vdso.h"

#include "libutil/cursor.h"
#include "symbols/elf/handle.h"

#define VDSO_SIZE_MAX 65536

static bool moves_stack_pointer(uint32_t instruction)
{
	return (instruction & 0xbf80001f) == 0x9100001f || /* add or sub sp, ..., #n */
	       (instruction & 0x3bc003e0) == 0x298003e0 || /* stp ..., [sp, #n]! */
	       (instruction & 0x3be00fe0) == 0x38000fe0;   /* str ..., [sp, #n]! */
}

static bool is_frameless(const Elf_Data *image, const ElfSegment *function)
{
	Cursor code = cursor_over(image->d_buf, image->d_size);

	cursor_bytes(&code, function->offset);
	for (uint64_t at = 0; at < function->size && !code.failed; at += sizeof(uint32_t))
		if (moves_stack_pointer(cursor_u32(&code)))
			return false;
	return !code.failed;
}

void arm64_vdso_read(Elf *elf, const GArray *segments, uint64_t *sigreturn, GArray *frameless)
{
	static const uint8_t trampoline[] = {
		0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4
	}; /* mov x8, #139; svc #0 */
	const ElfSegment *load = (const ElfSegment *)segments->data;

	if (elf_machine(elf) != EM_AARCH64 || segments->len != 1 || load->offset != 0 || load->size > VDSO_SIZE_MAX)
		return;
	const Elf_Data *image = elf_getdata_rawchunk(elf, 0, load->size, ELF_T_BYTE);
	const char *found = image ? memmem(image->d_buf, image->d_size, trampoline, sizeof(trampoline)) : NULL;
	if (!found)
		return;
	*sigreturn = (uint64_t)(found - (const char *)image->d_buf);

	ElfSymbolTable symbols = elf_symbol_table(elf, elf_section_of_type(elf, SHT_DYNSYM));
	ElfSymbol symbol;
	for (size_t i = 0; elf_symbol_at(&symbols, i, &symbol); i++) {
		ElfSegment function = { symbol.address - load->address, symbol.address, symbol.entry.st_size };
		if (GELF_ST_TYPE(symbol.entry.st_info) == STT_FUNC && is_frameless(image, &function))
			g_array_append_val(frameless, function);
	}
}
