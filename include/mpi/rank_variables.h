/* What the preload library and pbspin agree on. The library has no libc, so this is only data. */
#pragma once

#define PRELOAD_LIBRARY "libpbspin-preload.so"

/* The agent's command: words with one space between them, the last being "--". */
#define AGENT_VARIABLE "PBSPIN_AGENT"

/* A copy of PBS_JOBID. Over ssh, Open MPI forwards only variables with its own prefix. */
#define JOB_VARIABLE "OMPI_PBSPIN_JOBID"

/* How a launcher tells a rank who it is. The first row whose `marker` is set applies. */
static const struct rank_variables {
    char marker[32], local_rank[32], local_count[32], rank[24], size[24];
} rank_variables[] = {
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE",
     "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MPI_LOCALRANKID", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE"},
    {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE",
     "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"MVP_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_SIZE",
     "MVP_COMM_WORLD_RANK", "MVP_COMM_WORLD_SIZE"},
    {"PALS_LOCAL_RANKID", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", "PALS_RANKID", ""},
    {"MPT_LRANK", "MPT_LRANK", "", "", ""},
    {"MPI_RANKID", "", "", "MPI_RANKID", "MPI_NRANKS"},
    {"PMI_RANK", "", "", "PMI_RANK", "PMI_SIZE"},
};

enum { RANK_VARIABLE_ROWS = sizeof rank_variables / sizeof rank_variables[0] };
