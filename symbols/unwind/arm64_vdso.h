/* arm64's vdso comes with no call frame information, or with rules for its signal trampoline that are wrong.
 * It is small and plain enough to be understood from its code. */
#pragma once

#include <gelf.h>

#include "symbols/elf_identity.h"

/* Does nothing to another file. Sets *sigreturn to the trampoline's offset, and adds to `frameless` an ElfSegment for
 * each function that leaves the stack alone, whose caller the frame pointer would skip. */
void arm64_vdso_read(Elf *elf, const GArray *segments, uint64_t *sigreturn, GArray *frameless);
