/* Numbers as reports show them. */
#pragma once

typedef struct {
	char text[32];
} CellText;

/* oprofile's seven characters: " 7.6713", "100.000", "9.7e-04" or "      0". */
CellText cell_percent(double percent);

/* "0.1664", "12.5031", "1520.3" or "3.10e+09". */
CellText cell_ratio(double value);

/* "99.8%". It is "100%" or "0%" only when that is exact. */
CellText cell_share(double part, double whole);
