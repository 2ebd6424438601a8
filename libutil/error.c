#include "libutil/error.h"

#include <errno.h>

GQuark thresh_error_quark(void)
{
	return g_quark_from_static_string("thresh-error");
}

void error_set(GError **error, int code, const char *format, ...)
{
	int cause = errno;
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error, g_error_new_valist(THRESH_ERROR, code, format, arguments));
	va_end(arguments);
	errno = cause;
}

void error_set_errno(GError **error, const char *format, ...)
{
	int cause = errno;
	va_list arguments;

	va_start(arguments, format);
	char *what = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	error_set(error, THRESH_ERROR_FAILED, "%s: %s", what, g_strerror(cause));
	g_free(what);
	errno = cause;
}
