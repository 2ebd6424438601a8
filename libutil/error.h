/* Errors are GErrors whose message says what failed, why, and what to do. Programs print them, once. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define THRESH_ERROR thresh_error_quark()
GQuark thresh_error_quark(void);

/* An error's code is the exit status of a program that ends on it. */
enum {
	THRESH_ERROR_FAILED = 1,
	THRESH_ERROR_USAGE = 2,
};

/* Each of these sets *error and is false, for `return fail(...)`. They keep errno. */
#define fail(error, ...) (error_set((error), THRESH_ERROR_FAILED, __VA_ARGS__), false)
#define fail_usage(error, ...) (error_set((error), THRESH_ERROR_USAGE, __VA_ARGS__), false)
/* Appends ": " and the text of errno. */
#define fail_errno(error, ...) (error_set_errno((error), __VA_ARGS__), false)

/* The same without a value, for functions that return a pointer or a descriptor. */
void error_set(GError **error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);
void error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
