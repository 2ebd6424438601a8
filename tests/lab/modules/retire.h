#pragma once

/* Retires this many instructions, all on the line where it stands. */
#define RETIRE(instructions)                                                                                           \
	do {                                                                                                           \
		unsigned long turns = (instructions) / 2;                                                              \
		__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");                                \
	} while (0)
