/* A site's settings in PREFIX/etc/pbspin.conf, and its log. */
#pragma once

#include "base/text.h"

enum site_mode { SITE_PIN, SITE_REPORT, SITE_OFF };

struct site {
    enum site_mode mode;
    struct words queues; /* none means all */
    const char *options; /* with spaces between */
    const char *mistake; /* names the file, the line and the word; or null */
};

/* A file that is missing has the defaults. */
struct site site_read(const char *path);
const char *site_path(void);

/* Why the default leaves the launches of this `queue` alone, or null. */
const char *site_refusal(const struct site *site, const char *queue);

/* Writes a launch's one line to syslog. */
void site_log(const char *launcher, const char *action, const char *reason);
