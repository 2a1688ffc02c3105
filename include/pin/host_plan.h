/* Planning this host, in the same way for the process in front of a launcher and for an agent. */
#pragma once

#include "mpi/rank.h"
#include "pin/placement.h"
#include "pin/reservation.h"

/* What to do about the cores that a plan needs. */
enum claim { CLAIM_NOTHING, CLAIM_NOW, CLAIM_IN_TURN };

/* The place that pbspin ran inside, if that was on this host. */
struct place host_outer_place(const struct handoff *handoff);

/* Finds the share. `rank` is NULL in front of the launcher. */
struct host host_find(const struct handoff *handoff, const struct rank *rank);

/* The whole of a machine that --topology describes. */
struct host host_described(const char *topology, const struct settings *settings);

/* Why --cpus and --exclude can't be followed here, or NULL. */
const char *host_settings_problem(const struct host *host, const struct settings *settings);

/* Where a process may run that gets no domain of its own. */
hwloc_const_bitmap_t host_unpinned_cpus(const struct host *host, const struct settings *settings);

/* Discovers the machine unless that is done. Returns false if hwloc doesn't find the share. */
bool host_load(struct host *host, const struct settings *settings);

/* Whether this host's CPUs are the job's to pin on. Queues a warning if not. */
bool host_may_be_pinned(struct host *host, const struct handoff *handoff);

/*
 * Adds what the scheduler has set for this host: its slots and its chunks' threads. Then -t auto.
 */
void demand_add_holding(struct demand *demand, const struct handoff *handoff);

/* Plans beside the job's other launches, and queues the messages. */
struct placement host_plan(struct host *host, const struct handoff *handoff,
                           const struct rank *rank, const struct demand *demand, enum claim claim);
