/*
 * The record: a user's private directory of scratch files on each host. Each file belongs to one
 * job. What must end with a process is kept as a POSIX lock on such a file. The kernel keeps those
 * across exec, does not hand them to children, and drops them however the process ends.
 */
#pragma once

#include <fcntl.h>

#include "base/text.h"

/* Chooses the record. Either may be NULL: for /dev/shm, and outside a job. */
void record_use(const char *directory, const char *job);

/* Why the record can't be kept, or NULL while all is well. */
const char *record_problem(void);

/*
 * Opens or creates the job's file for this `kind` and `key`, or returns -1. Closing a file drops
 * this process's locks on it, so the descriptor stays open across exec unless the caller closes it.
 */
int record_open(const char *kind, const char *key);

/* True for the first caller with this `topic`. Without a record, it is `otherwise`. */
bool record_is_first(const char *topic, bool otherwise);

/* A cache: the text that was last kept under this `key`, or NULL. */
char *record_recall(const char *key);
void record_keep(const char *key, const char *content);

/* What record_write() last wrote, or NULL if the file is empty or damaged. */
char *record_read(int fd);
bool record_write(int fd, const char *content);

/* A range of a file's bytes, which need not exist. */
struct span {
    off_t start, end;
};

/* `type` is F_RDLCK, F_WRLCK or F_UNLCK. */
bool lock_try(int fd, short type, struct span span);
bool lock_wait(int fd, short type, struct span span);

/* Narrows `span` to some part that another process has locked. False if there is none. */
bool lock_find(int fd, struct span *span);
