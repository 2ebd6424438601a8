#include "symbols/elf/handle.h"

#include <string.h>

#include "libutil/error.h"

Elf *elf_handle_open(int fd, Elf_Cmd command, GError **error)
{
	elf_version(EV_CURRENT);
	g_autoptr(Elf) elf = elf_begin(fd, command, NULL);
	GElf_Ehdr header;

	if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header)) {
		error_set(error, THRESH_ERROR_FAILED, "it is not an ELF file");
		return NULL;
	}
	return g_steal_pointer(&elf);
}

bool elf_next_section(Elf *elf, ElfSection *section)
{
	size_t names = 0;

	section->scn = elf_nextscn(elf, section->scn);
	if (!section->scn || !gelf_getshdr(section->scn, &section->header) || elf_getshdrstrndx(elf, &names) != 0)
		return false;
	const char *name = elf_strptr(elf, names, section->header.sh_name);
	section->name = name ? name : "";
	return true;
}

bool elf_find_section(Elf *elf, const char *name, ElfSection *section)
{
	for (*section = (ElfSection){ 0 }; elf_next_section(elf, section);)
		if (strcmp(section->name, name) == 0)
			return true;
	return false;
}

Elf_Data *elf_section_data(Elf *elf, const char *name)
{
	ElfSection section;
	Elf_Data *data = elf_find_section(elf, name, &section) ? elf_getdata(section.scn, NULL) : NULL;

	return data && data->d_buf && data->d_size ? data : NULL;
}

unsigned elf_machine(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE;
}
