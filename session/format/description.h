/* The machine, the settings and the events, as JSON: the same text serves in BLOCK_DESCRIPTION and session.json. */
#pragma once

#include "libutil/json.h"
#include "session/model.h"

/* Sets the members that hold the info. */
void description_set_info(json_object *description, const SessionInfo *info);
void description_add_event(json_object *description, const SessionEvent *event);

/* The strings point into `json`. */
typedef struct {
	json_object *json;
	SessionInfo info;
	GArray *events; /* of SessionEvent */
} Description;

/* Takes a reference. Whatever json is, even NULL, there is a result: what it lacks is unknown. */
Description *description_new(json_object *json);
void description_free(Description *description);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Description, description_free)

/* Adds stand-ins for events that were lost, until there are `count`. */
void description_pad_events(Description *description, uint32_t count);

/* NULL unless the bytes start with a JSON object. */
json_object *description_parse(const void *text, size_t size);
