/* The stubs through which a program calls into libraries, and what each one calls. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	uint64_t start;
	uint64_t size;
	const char *target; /* lives as long as the Elf; NULL for an indirect function of the same file */
	uint64_t chooser;   /* then the address of the function that picks its implementation */
} PltStub;

bool plt_is_section(const char *name);

/* PltStubs, found by decoding the jumps, since every linker lays them out in its own way. */
GArray *plt_read(Elf *elf);
