/* The page's `listings`: the hottest functions of each event, annotated. */
#pragma once

#include "libutil/json.h"
#include "report/export/export.h"

/* Warnings that arise, which are about sources, become `listingNotes`. */
bool page_add_listings(json_object *document, const Export *export, GError **error);
