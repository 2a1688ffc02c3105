/* Far above real use. Past these, input is refused before it costs time or memory. */
#pragma once

#include <stddef.h>

constexpr size_t MAX_LOCAL_RANKS = 65536;
constexpr size_t MAX_JOB_RANKS = 1 << 30;
constexpr size_t MAX_THREADS = 65536;
constexpr int MAX_CPU_NUMBER = 65535;
constexpr size_t MAX_SYNTHETIC_CPUS = 32768;
constexpr size_t MAX_TOPOLOGY_BYTES = 64 << 20;
constexpr size_t MAX_HOST_FILE_BYTES = 1 << 30;
constexpr size_t MAX_HOST_LINE_BYTES = 4096;
constexpr size_t MAX_GPU_FILE_BYTES = 4 << 20;
/* Linux takes 128 KiB for one variable or argument. */
constexpr size_t MAX_VARIABLE_BYTES = 100000;
