/* The commands that collect. Each takes its own name as argv[0] and returns the exit status. */
#pragma once

int cmd_ctl(int argc, const char **argv);
int cmd_record(int argc, const char **argv);
int cmd_stat(int argc, const char **argv);
int cmd_top(int argc, const char **argv);
int cmd_import(int argc, const char **argv);
int cmd_doctor(int argc, const char **argv);
