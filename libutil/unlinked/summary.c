/* Stand-ins that the linker takes only while the real definitions are missing. */
#include "libutil/error.h"
bool report_print_summary(void *a G_GNUC_UNUSED, void *b G_GNUC_UNUSED, unsigned c G_GNUC_UNUSED, void *d G_GNUC_UNUSED,
			  GError **e);
__attribute__((weak)) bool report_print_summary(void *a G_GNUC_UNUSED, void *b G_GNUC_UNUSED, unsigned c G_GNUC_UNUSED,
						void *d G_GNUC_UNUSED, GError **e)
{
	return fail(e, "no summary in this build");
}
