/* The page's `listings`: the hottest functions of each event, annotated. */
#pragma once

#include "libutil/json.h"
#include "report/export/export.h"

bool page_add_listings(json_object *document, const Export *export, GError **error);
