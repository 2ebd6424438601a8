/* retire MILLIONS: retires that many million arm64 instructions, three quarters in hot and then one in warm. */
#include <stdlib.h>

#include "../lab/modules/retire.h"

static __attribute__((noipa)) void hot(unsigned long millions)
{
	RETIRE(millions * 750000);
}

static __attribute__((noipa)) void warm(unsigned long millions)
{
	RETIRE(millions * 250000);
}

int main(int argc, char **argv)
{
	unsigned long millions = argc > 1 ? strtoul(argv[1], NULL, 10) : 100;

	hot(millions);
	warm(millions);
	return 0;
}
