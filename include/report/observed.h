/*
 * What was seen of a host, by --check's probes or by --verify. It travels between hosts as records
 * of percent-encoded words, "pbspin-report HOST KIND FIELD... ;", in which "-" is an unknown.
 */
#pragma once

#include "mpi/rank.h"
#include "pin/placement.h"

/* An affinity mask. */
struct mask {
    const char *list;
    hwloc_const_bitmap_t cpus, cores; /* the cores by their index on the host */
};

struct busy_thread {
    pid_t id;
    const struct mask *mask;
};

/* A rank with all its processes; or a task, or a busy program, which has no number. */
struct observed_rank {
    size_t number; /* or UNKNOWN_RANK */
    const char *program;
    const struct mask *mask;    /* where its work may run */
    const struct mask *planned; /* where pbspin put it, or NULL */
    struct busy_thread *busy;
    const char *nics; /* with commas between, or NULL */
    pid_t pid;
    unsigned busy_count;
    unsigned threads; /* its OMP_NUM_THREADS, or 0 */
    bool strays;      /* some thread of it may run outside the job's CPUs */
    bool encloses;    /* further ranks or tasks run inside it */
};

/* What can stop a program on a host, besides its placement. Only --check looks. */
struct readiness {
    bool known, lacks_dat_conf;
    size_t locked_kib, rdma_devices, active_ports;
    struct words unresolved; /* "PROGRAM: WHAT" */
    struct words libraries;  /* "PROGRAM NAME PATH STAMP", each word percent-encoded */
};

struct observed_host {
    const char *name;
    const struct mask *held; /* the job's CPUs, or NULL */
    const char *source;
    size_t slots; /* the job's, or 0 if unknown */
    struct observed_rank *ranks;
    size_t rank_count;
    size_t launch_size; /* the ranks on all hosts, or 0 */
    size_t waiting;     /* tasks and launches that wait for cores */
    size_t unreadable;  /* processes that may be the job's, but can't be told */
    bool lacks_pbspin;
    const char *silence; /* why the host has not answered, or NULL */
    struct readiness readiness;
    struct messages messages;
    const struct assignment *assignments; /* in a dry run, one for each rank */
};

struct observed_hosts {
    struct observed_host *at;
    size_t count;
};

const struct mask *mask_on(const struct machine *machine, hwloc_const_bitmap_t cpus);

/* Prints a host's records, each in one write, so that those of different ranks don't mix. */
void observed_print(const struct observed_host *host);

/*
 * Reads the records among whatever else a launcher printed, and uses up `output` in doing so. Hosts
 * and ranks come out sorted. `chatter` receives the last few other lines.
 */
struct observed_hosts observed_read(struct text output, struct words *chatter);
