/* --verify: judges the masks of the ranks that are running now. */
#pragma once

#include "base/message.h"
#include "report/observed.h"

struct inquiry {
    const char *job; /* NULL for the current one */
    bool all_hosts, json;
    enum voice voice;
    size_t seconds; /* for each host to answer */
};

/* Prints the report and returns the exit status. */
int verify(struct inquiry inquiry);

/* In all_hosts.c. Has each of the job's hosts look at itself. */
struct observed_hosts observe_all_hosts(const char *job, size_t seconds);
