/*
 * What was seen of a host, by --check's probes or by --verify. It travels between hosts as records,
 * "pbspin-report HOST KIND ORDER FIELDS ;", with the FIELDS of base/fields.h.
 */
#pragma once

#include "mpi/rank.h"
#include "pin/placement.h"

/* A set of CPUs, with the cores that they are on. */
struct mask {
    const char *list;
    hwloc_const_bitmap_t cpus, cores; /* the cores by their index on the host */
};

struct busy_thread {
    pid_t id;
    const struct mask *mask;
};

/* Times are in thousandths of the time for which a host was watched. */
constexpr unsigned WHOLE_TIME = 1000;

/* A rank with all its processes; or a task, or a busy program, which has no number. */
struct observed_rank {
    size_t number; /* or UNKNOWN_RANK */
    const char *program;
    const struct mask *mask;    /* where its work may run */
    const struct mask *planned; /* where pbspin put it, or null */
    struct busy_thread *busy;
    const char *nics;    /* with commas between, or null */
    const char *setting; /* by which the user binds it or its threads, or null */
    pid_t pid;
    unsigned busy_count;
    unsigned threads;     /* its OMP_NUM_THREADS, or 0 */
    unsigned ran, waited; /* for a CPU; the sums over its threads */
    bool starves;         /* some thread of it waits for much of the time */
    bool strays;          /* some thread of it may run outside the job's CPUs */
    bool encloses;        /* further ranks or tasks run inside it */
    bool stopped, by_site;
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
    const struct mask *held; /* the job's CPUs, or null */
    const char *source;
    size_t slots; /* the job's, or 0 if unknown */
    struct observed_rank *ranks;
    size_t rank_count;
    size_t launch_size; /* the ranks on all hosts, or 0 */
    size_t waiting;     /* tasks and launches that wait for cores */
    size_t unreadable;  /* processes that may be the job's, but can't be told */
    const char
        *intruder; /* another program that is busy on the CPUs of ranks that starve, or null */
    bool lacks_pbspin;
    const char *silence; /* why the host has not answered, or null */
    struct readiness readiness;
    struct messages messages;
};

struct observed_hosts {
    struct observed_host *at;
    size_t count;
};

const struct mask *mask_on(const struct machine *machine, hwloc_const_bitmap_t cpus);

bool rank_has_moved(const struct observed_rank *rank);

/* Prints a host's records, each in one write, so that those of different ranks don't mix. */
void observed_print(const struct observed_host *host);

/*
 * Reads the records among whatever else a launcher printed, and uses up `output` in doing so. Hosts
 * and ranks come out sorted. `chatter` receives the last few other lines.
 */
struct observed_hosts observed_read(struct text output, struct words *chatter);
