/* Node files, machine files and host lists, and what they say about this host. */
#pragma once

#include <stddef.h>

/* Consecutive lines that name one host. */
struct host_run {
    const char *name;
    size_t slots;
    bool here;
};

struct hosts {
    struct host_run *runs;
    size_t count;
    size_t slots_here;
    const char *spelling; /* of this host, or null if it isn't named */
    bool others;          /* another host is named, or may be */
    bool binds;           /* a line has a binding of its own */
    bool respelled;       /* this host has several spellings, which launchers take for several */
};

/* Names are alike whatever their case and domain. */
bool hosts_alike(const char *a, const char *b);

/* Whether one name is the other with a site's suffix, such as "-ib". */
bool hosts_differ_by_suffix(const char *a, const char *b);

/*
 * Adds a file's lines to `hosts`, taking `name` for this host. What can't be read, or not without
 * using it up, may name others. A file that is not text, or is beyond bounds.h, is fatal.
 */
void hosts_add_file(struct hosts *hosts, const char *path, const char *name);

/* The same for "a,b:4". */
void hosts_add_list(struct hosts *hosts, const char *list, const char *name);

/* A job's node file, where this host may carry a site's suffix such as "-ib". */
struct hosts hosts_of_node_file(const char *path, const char *name);

/*
 * The same hosts with one run each, in the order of their first lines. Unless `places` is null, it
 * receives the place that each of the original runs has in the result.
 */
struct hosts hosts_merge(struct hosts hosts, size_t *places);
