/*
 * The record: a user's private directory of scratch files on each host. Each file belongs to one
 * job. What must end with a process is kept as a POSIX lock on such a file. The kernel keeps those
 * across exec, does not hand them to children, and drops them however the process ends.
 */
#pragma once

#include <fcntl.h>

#include "base/text.h"

/* Chooses the record. Either may be null: for /dev/shm, and outside a job. */
void record_use(const char *directory, const char *job);

/* Why the record can't be kept, or null while all is well. */
const char *record_problem(void);

/* Whether the record can be kept. It makes the directory if need be. */
bool record_is_usable(void);

/* Opens or creates the job's file for a `kind` and `key`, or returns -1. The caller closes it. */
int record_open(const char *kind, const char *key);

/*
 * The same for a file whose locks are to last. Closing any descriptor of a file drops all of a
 * process's locks on it, so this one stays open, across exec too, and the caller never closes it.
 */
int record_hold(const char *kind, const char *key);

/* Closes those files, as a child does that is to have none of them. */
void record_close_held(void);

/* Drops this process's locks on those files, and wakes all who are in record_sleep() on one. */
void record_release_held(void);

/* What record_sleep() is to wait for a change in. Take it before looking at the locks. */
int record_bell(int fd);
void record_sleep(int fd, int bell, size_t milliseconds);

/* True for the first caller with this `topic`. Without a record, it is `otherwise`. */
bool record_is_first(const char *topic, bool otherwise);

/* A cache: the text that was last kept under this `key`, or null. */
char *record_recall(const char *key);
void record_keep(const char *key, const char *content);

/* What record_write() last wrote, or null if the file is empty or damaged. */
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
