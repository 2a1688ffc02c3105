/* What pbspin, its preload library and its starter agree on. The library has no libc. */
#pragma once

#define PRELOAD_LIBRARY "libpbspin-preload.so"
#define STARTER_PROGRAM "pbspin-start"

/*
 * The commands through which the library starts a rank over, and a launcher. Each is words with
 * one space between them, the last being "--".
 */
#define AGENT_VARIABLE "PBSPIN_AGENT"
#define PREFIX_VARIABLE "PBSPIN_PREFIX"

/* The values that pbspin replaced, for --unset and for a second pbspin. */
#define UNDO_VARIABLE "PBSPIN_UNDO"

/* Where pbspin has bound this process; see pin/enclosure.h. */
#define ENCLOSURE_VARIABLE "PBSPIN_PLACE"

/* Ranks' variables that were set before any launcher ran, as NAME=VALUE with spaces between. */
#define INHERITED_VARIABLE "PBSPIN_INHERITED"

/* The starter renames LD_PRELOAD to this while pbspin itself is loaded. The lengths are equal. */
#define HIDDEN_PRELOAD "PBSPIN_PRE"

/* Under --site, a hook first makes sure that pbspin works: given this option, it exits so. */
#define ALIVE_OPTION "--alive"
constexpr int ALIVE_STATUS = 42;

/* Programs whose children can't see pbspin's files, and so must not inherit its hooks. */
#define CONTAINER_NAMES "apptainer singularity podman ch-run enroot shifter sarus bwrap chroot"
