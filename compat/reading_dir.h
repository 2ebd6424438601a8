/* Where oprofile's reading tools look for sessions. */
#pragma once

/* `given` if --session-dir gave one, else $THRESH_SESSION_DIR, else ./oprofile_data if it exists, else
 * /var/lib/oprofile. Borrowed. */
const char *compat_reading_dir(const char *given);
