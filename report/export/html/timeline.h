/* The page's `timeline`. */
#pragma once

#include "libutil/json.h"
#include "report/query/profile.h"

/* Adds nothing unless the profile is of one session that has a timeline. */
bool page_add_timeline(json_object *document, Profile *profile, GError **error);
