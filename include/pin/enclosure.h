/*
 * The domain of the rank or task around a process, as a variable tells it to launches further in
 * and to --verify. No MPI reads it, and it means nothing on another host or in another job.
 */
#pragma once

#include <sys/types.h>

#include "base/set.h"
#include "hook/names.h"

enum enclosure_kind {
    ENCLOSURE_RANK,
    ENCLOSURE_TASK,
    ENCLOSURE_PROGRAM, /* a threaded program, whose launches may use the whole share */
};

struct enclosure {
    hwloc_const_bitmap_t cpus; /* null if there is no enclosure */
    enum enclosure_kind kind;
    pid_t holder;   /* the process that has reserved the cores */
    size_t threads; /* a count that pbspin chose, or 0 */
    bool by_site;   /* nobody asked for it but a site's default */
    unsigned stamp; /* of the host and the job; enclosure_encode() sets it */
};

const char *enclosure_encode(struct enclosure enclosure, const char *job);

/* `word` may be null. */
struct enclosure enclosure_decode(const char *word, const char *job);
