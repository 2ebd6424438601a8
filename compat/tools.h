/* oprofile's commands. Each takes its own name as argv[0] and returns the exit status. */
#pragma once

int compat_opcontrol(int argc, const char **argv);
int compat_opreport(int argc, const char **argv);
int compat_opannotate(int argc, const char **argv);
int compat_ophelp(int argc, const char **argv);
int compat_oparchive(int argc, const char **argv);
int compat_opgprof(int argc, const char **argv);
int compat_operf(int argc, const char **argv);
int compat_ocount(int argc, const char **argv);
