/* Stand-ins that the linker takes only while the real definitions are missing. */
#include "libutil/error.h"
bool simulate_check(void *a G_GNUC_UNUSED, GError **e);
__attribute__((weak)) bool simulate_check(void *a G_GNUC_UNUSED, GError **e)
{
	return fail(e, "no simulation in this build");
}
bool simulate_run(void);
__attribute__((weak)) bool simulate_run(void)
{
	return false;
}
