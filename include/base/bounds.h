/* Far above real use. Past these, input is refused before it costs time or memory. */
#pragma once

enum {
    MAX_LOCAL_RANKS = 65536,
    MAX_JOB_RANKS = 1 << 30,
    MAX_THREADS = 65536,
    MAX_CPU_NUMBER = 65535,
    MAX_SYNTHETIC_CPUS = 32768,
    MAX_TOPOLOGY_BYTES = 64 << 20,
    MAX_HOST_FILE_BYTES = 1 << 30,
    MAX_HOST_LINE_BYTES = 4096,
    MAX_GPU_FILE_BYTES = 4 << 20,
    /* Linux takes 128 KiB for one variable or argument. */
    MAX_VARIABLE_BYTES = 100000,
};
