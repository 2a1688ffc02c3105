/* How ranks and launchers are told from other processes. The preload library reads this too. */
#pragma once

/* How a launcher tells a rank who it is. The first row whose `marker` is set applies. */
static const struct rank_variables {
    char marker[32], local_rank[32], local_count[32], rank[24], size[24];
    /* The marker also shows up in processes that are no ranks, so only --rank heeds it. */
    bool by_hand_only;
} rank_variables[] = {
    /* torchrun comes first, as it may itself be a rank of an MPI. */
    {"TORCHELASTIC_RUN_ID", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "RANK", "WORLD_SIZE", false},
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE",
     "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false},
    {"MPI_LOCALRANKID", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", false},
    {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE",
     "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", false},
    {"MVP_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_SIZE",
     "MVP_COMM_WORLD_RANK", "MVP_COMM_WORLD_SIZE", false},
    {"PALS_LOCAL_RANKID", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", "PALS_RANKID", "", false},
    {"MPT_LRANK", "MPT_LRANK", "", "", "", false},
    {"MPI_RANKID", "", "", "MPI_RANKID", "MPI_NRANKS", false},
    {"PMI_RANK", "", "", "PMI_RANK", "PMI_SIZE", false},
    {"LOCAL_RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "RANK", "WORLD_SIZE", true},
    {"PMIX_RANK", "", "", "PMIX_RANK", "", true},
    {"SLURM_LOCALID", "SLURM_LOCALID", "", "SLURM_PROCID", "SLURM_NTASKS", true},
};

constexpr size_t RANK_VARIABLE_ROWS = sizeof rank_variables / sizeof rank_variables[0];

/* The names of launchers' executable files. */
#define LAUNCHER_NAMES "mpirun* mpiexec* orterun prterun prte"

/* The names of the other processes that start ranks, as far as ps(1) shows them. */
#define DAEMON_NAMES                                                                               \
    "hydra_pmi_proxy pmi_proxy orted prted palsd mpispawn mpid mpd* slurmstepd torchrun "          \
    "pt_elastic"
