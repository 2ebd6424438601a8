/* C++ and Rust names made readable. */
#pragma once

typedef enum {
	DEMANGLE_NONE,
	DEMANGLE_NORMAL, /* in full, as c++filt prints it */
	DEMANGLE_SMART,  /* no parameters, return type or template arguments: std::map<…>::operator[] */
} DemangleStyle;

/* The words of --demangle, in the order of the enum and NULL-terminated. */
extern const char *const demangle_style_names[];

/* A copy of name where it is not mangled. Suffixes such as "@plt" and ".cold" are kept. Different functions may share
 * a smart name, so group by the mangled one. */
char *demangle(const char *name, DemangleStyle style);

/* The class or namespace that holds the function with this mangled name, or NULL where there is none. */
char *demangle_class(const char *name, DemangleStyle style);
