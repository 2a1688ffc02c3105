/* The small parent that holds a reservation for its child, as flock(1) holds its lock. */
#pragma once

/* The name of the process that helps it to pass on signals. */
#define WITNESS_NAME "signal-witness"

/*
 * Runs `file` in a child that has none of the record's files. This process passes signals on, gives
 * up its locks when the child ends, and ends in the same way. If it is killed, so is the child.
 */
[[noreturn]] void parent_run(const char *file, char **argv);
