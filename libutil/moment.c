#include "libutil/moment.h"

#include <string.h>

#include "libutil/clock.h"
#include "libutil/error.h"
#include "libutil/number.h"

#define TIME_OF_DAY "(?<hour>\\d\\d?):(?<minute>\\d\\d)(?<second>:\\d\\d(\\.\\d+)?)?"
#define DAY "(?<day>today|yesterday|\\d{4}-\\d\\d-\\d\\d)"
#define ZONE "(?<zone>Z|[+-]\\d\\d(:?\\d\\d)?)"

static uint64_t to_ns(GDateTime *time)
{
	int64_t seconds = CLAMP(g_date_time_to_unix(time), 0, INT64_MAX / (int64_t)NS_PER_SECOND);

	return (uint64_t)seconds * NS_PER_SECOND + (uint64_t)g_date_time_get_microsecond(time) * 1000;
}

bool moment_is_time_of_day(const char *text)
{
	return g_regex_match_simple("^" TIME_OF_DAY "$", text, G_REGEX_RAW, 0);
}

static char *fetch(const GMatchInfo *match, const char *group, const char *otherwise)
{
	g_autofree char *text = g_match_info_fetch_named(match, group);

	return g_ascii_strup(text && *text ? text : otherwise, -1);
}

/* days_back counts from the day that was named, or from today. */
static GDateTime *matched_time(const GMatchInfo *match, GDateTime *now, int days_back)
{
	g_autofree char *day = fetch(match, "day", "today");
	g_autofree char *hour = fetch(match, "hour", "0");
	g_autofree char *minute = fetch(match, "minute", "00");
	g_autofree char *second = fetch(match, "second", ":00");
	g_autofree char *zone = fetch(match, "zone", "");
	g_autoptr(GDateTime) near = g_date_time_add_days(now, -days_back - (*day == 'Y'));
	g_autofree char *date = g_ascii_isdigit(*day) ? g_strdup(day) : g_date_time_format(near, "%F");
	g_autofree char *iso = g_strconcat(date, hour[1] ? "T" : "T0", hour, ":", minute, second, zone, NULL);

	return g_date_time_new_from_iso8601(iso, g_date_time_get_timezone(now));
}

static bool parse_calendar(const char *text, GDateTime *now, uint64_t *ns)
{
	g_autoptr(GRegex) pattern =
		g_regex_new("^" DAY "?[ T_]?(" TIME_OF_DAY " ?" ZONE "?)?$", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(pattern, text, 0, &match) || strlen(text) < strlen("3:10"))
		return false;

	g_autoptr(GDateTime) time = matched_time(match, now, 0);
	if (time && moment_is_time_of_day(text) && g_date_time_compare(time, now) > 0) {
		g_date_time_unref(time);
		time = matched_time(match, now, 1);
	}
	if (time)
		*ns = to_ns(time);
	return time != NULL;
}

static bool parse_ago(const char *text, GDateTime *now, uint64_t *ns)
{
	g_autofree char *length = g_ascii_strdown(text + (*text == '-'), -1);
	uint64_t ago = 0;

	if (g_str_has_suffix(length, "ago"))
		length[strlen(length) - strlen("ago")] = '\0';
	g_strchomp(length);
	/* A bare number could as well be a year or an hour. */
	if (!*length || g_ascii_isdigit(length[strlen(length) - 1]))
		return false;
	if (strcmp(length, "now") != 0 && !number_parse_duration(length, &ago, NULL))
		return false;
	*ns = to_ns(now) - MIN(ago, to_ns(now));
	return true;
}

bool moment_parse(const char *text, GDateTime *now, uint64_t *ns, GError **error)
{
	if (*text == '@')
		return number_parse_duration(text + 1, ns, error);
	if (parse_calendar(text, now, ns) || parse_ago(text, now, ns))
		return true;
	return fail_usage(error, "'%s' is not a time; try 2h, 03:10, yesterday or 2026-03-01T03:10", text);
}

char *moment_text(uint64_t ns)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local((int64_t)(ns / NS_PER_SECOND));

	return g_date_time_format(time, "%F %T");
}
