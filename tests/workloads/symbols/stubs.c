/* Calls through PLT stubs, one of them to an indirect function of its own, and has names that compete. */
#include <stdlib.h>

static int halve_plainly(int number)
{
	return number / 2;
}

static int (*choose_halve(void))(int)
{
	return halve_plainly;
}

int halve(int number) __attribute__((ifunc("choose_halve")));

int __internal_twice(int number)
{
	return number * 2;
}

int twice(int number) __attribute__((weak, alias("__internal_twice")));

__asm__(".text\n"
	".balign 64\n"
	"bare_label: nop; nop; nop; nop; ret\n"
	".type outer, %function\n"
	"outer: nop\n"
	"inner_label: nop; nop; ret\n"
	".size outer, . - outer\n");

int main(int argc, char **argv)
{
	return halve(rand()) + (getenv(argv[0]) != NULL) + argc;
}
