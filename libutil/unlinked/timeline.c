/* Stand-ins that the linker takes only while the real definitions are missing. */
#include "libutil/error.h"
void *timeline_recorder_new(void *a G_GNUC_UNUSED, void *b G_GNUC_UNUSED, void *c G_GNUC_UNUSED, void *d G_GNUC_UNUSED,
			    GError **e);
__attribute__((weak)) void *timeline_recorder_new(void *a G_GNUC_UNUSED, void *b G_GNUC_UNUSED, void *c G_GNUC_UNUSED,
						  void *d G_GNUC_UNUSED, GError **e)
{
	error_set(e, 1, "no timeline in this build");
	return NULL;
}
void timeline_recorder_free(void);
__attribute__((weak)) void timeline_recorder_free(void)
{
}
void timeline_recorder_missing(void);
__attribute__((weak)) void timeline_recorder_missing(void)
{
}
void timeline_recorder_start(void);
__attribute__((weak)) void timeline_recorder_start(void)
{
}
void timeline_recorder_stop(void);
__attribute__((weak)) void timeline_recorder_stop(void)
{
}
