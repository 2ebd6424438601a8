/* The calls of symbols/elf_identity.h for a file that libelf has open already. */
#pragma once

#include <gelf.h>

#include "symbols/elf_identity.h"

void elf_identity_of(Elf *elf, ElfIdentity *identity);
char *elf_content_identity_of(const void *bytes, size_t size);
