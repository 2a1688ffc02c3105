#include "mpi/hosts.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/message.h"

struct tally {
    struct hosts *hosts;
    const char *name;
    const char *suffixed; /* the first other name that is ours, but for a suffix */
};

static size_t short_length(const char *name)
{
    const bool is_address = !name[strspn(name, "0123456789.")];
    return is_address ? strlen(name) : strcspn(name, ".");
}

bool hosts_alike(const char *a, const char *b)
{
    const size_t length = short_length(a);
    return strncasecmp(a, b, length) == 0 && short_length(b) == length;
}

/* "n1-ib" and "n1ib0" may be n1, but "n12" and "n1-2" are its neighbours. */
static bool adds_suffix(const char *name, const char *stem)
{
    const size_t length = short_length(stem);
    return strncasecmp(name, stem, length) == 0 &&
           isalpha((unsigned char)name[length + strspn(name + length, "-_")]);
}

bool hosts_differ_by_suffix(const char *a, const char *b)
{
    return adds_suffix(a, b) || adds_suffix(b, a);
}

/* `details` is what follows the name: ":4", " slots=4 max_slots=8", ":4:ifhn=n1-ib". */
static size_t slots_in(const char *details)
{
    for (const char *at = details; (at = strcasestr(at, "slots")); at++)
        if (at > details && isspace((unsigned char)at[-1]))
            return strtoul(at + strcspn(at, "0123456789"), nullptr, 10);
    details += strspn(details, " \t");
    if (*details != ':')
        return 1;
    details += 1 + strspn(details + 1, " \t");
    return isdigit((unsigned char)*details) ? strtoul(details, nullptr, 10) : 1;
}

static void add_slots(struct hosts *hosts, const char *name, size_t slots, bool here)
{
    if (hosts->count == 0 || !equal(hosts->runs[hosts->count - 1].name, name)) {
        hosts->runs = arena_grow(hosts->runs, hosts->count, sizeof *hosts->runs);
        hosts->runs[hosts->count++] = (struct host_run){copy_of(name, strlen(name)), 0, here};
    }
    hosts->runs[hosts->count - 1].slots += slots;
}

static void add_entry(struct tally *tally, char *entry)
{
    entry[strcspn(entry, "#")] = '\0';
    entry += strspn(entry, " \t");
    char *details = entry + strcspn(entry, ": \t");
    if (details == entry)
        return;
    const size_t slots = MIN(slots_in(details), MAX_JOB_RANKS);
    tally->hosts->binds |= strstr(details, "binding=") != nullptr;
    *details = '\0';
    const char *user_end = strchr(entry, '@');
    const char *name = user_end ? user_end + 1 : entry;

    struct hosts *hosts = tally->hosts;
    const bool here = hosts_alike(name, tally->name) || hosts_alike(name, "localhost") ||
                      equal(name, "127.0.0.1");
    add_slots(hosts, name, slots, here);
    if (here) {
        hosts->slots_here += slots;
        if (!hosts->spelling)
            hosts->spelling = format("%s", name);
        hosts->respelled |= !equal(name, hosts->spelling);
        return;
    }
    hosts->others = true;
    if (!tally->suffixed && hosts_differ_by_suffix(name, tally->name))
        tally->suffixed = format("%s", name);
}

static void add_lines(struct tally *tally, FILE *file, const char *path)
{
    char line[MAX_HOST_LINE_BYTES + 1] = "";
    size_t length = 0;
    size_t number = 1;
    for (int byte = 0; byte != EOF;) {
        byte = getc_unlocked(file);
        if (byte == '\0')
            die("%s, line %zu: a NUL byte; save the file as plain text, not UTF-16", path, number);
        if (byte == EOF || byte == '\n' || byte == '\r') {
            line[length] = '\0';
            add_entry(tally, line + byte_order_mark_length(line));
            length = 0;
            number += byte == '\n';
        } else if (length < MAX_HOST_LINE_BYTES) {
            line[length++] = (char)byte;
        } else {
            die("%s, line %zu: longer than %zu bytes", path, number, MAX_HOST_LINE_BYTES);
        }
    }
}

static void add_file(struct tally *tally, const char *path)
{
    struct stat status;
    FILE *file =
        path && stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : nullptr;
    if (!file) {
        tally->hosts->others = true;
        return;
    }
    if ((size_t)status.st_size > MAX_HOST_FILE_BYTES)
        die("%s: a host file may have %zu MiB at most", path, MAX_HOST_FILE_BYTES >> 20);
    add_lines(tally, file, path);
    tally->hosts->others |= ferror(file) != 0;
    fclose(file);
}

void hosts_add_file(struct hosts *hosts, const char *path, const char *name)
{
    add_file(&(struct tally){hosts, name, nullptr}, path);
}

void hosts_add_list(struct hosts *hosts, const char *list, const char *name)
{
    char *rest = format("%s", list);
    for (char *entry; (entry = strsep(&rest, ","));)
        add_entry(&(struct tally){hosts, name, nullptr}, entry);
}

struct hosts hosts_of_node_file(const char *path, const char *name)
{
    struct hosts hosts = {};
    struct tally tally = {&hosts, name, nullptr};
    add_file(&tally, path);
    if (!hosts.spelling && tally.suffixed) {
        hosts = (struct hosts){};
        hosts_add_file(&hosts, path, tally.suffixed);
    }
    return hosts;
}

static bool same_host(const struct host_run *a, const struct host_run *b)
{
    return a->here || b->here ? a->here == b->here : equal(a->name, b->name);
}

struct hosts hosts_merge(struct hosts hosts, size_t *places)
{
    struct hosts merged = hosts;
    merged.runs = arena_alloc(hosts.count, sizeof *merged.runs);
    merged.count = 0;
    const size_t buckets = 2 * hosts.count + 1;
    struct host_run **table = arena_alloc(buckets, sizeof(struct host_run *));
    for (size_t i = 0; i < hosts.count; i++) {
        const struct host_run *run = &hosts.runs[i];
        size_t bucket = run->here ? 0 : hash_of_string(run->name) % buckets;
        while (table[bucket] && !same_host(table[bucket], run))
            bucket = (bucket + 1) % buckets;
        if (!table[bucket]) {
            table[bucket] = &merged.runs[merged.count++];
            *table[bucket] = (struct host_run){run->name, 0, run->here};
        }
        table[bucket]->slots += run->slots;
        if (places)
            places[i] = (size_t)(table[bucket] - merged.runs);
    }
    return merged;
}
