#pragma once

typedef enum {
	FORMAT_TEXT,
	FORMAT_CSV,
	FORMAT_JSON,
} ReportFormat;
