/* Moving this process onto the cores that it was assigned. */
#pragma once

#include "pin/place.h"
#include "pin/placement.h"

/*
 * Binds it, and adds the changes that its program is to start with. `place` has all but its CPUs
 * and threads filled in. Returns false, with a message queued, if the kernel refuses.
 */
bool occupy(const struct assignment *own, const struct handoff *handoff, struct threads threads,
            struct place place, struct changes *changes);

/* If `command` starts a container, has that take the thread and device settings among `changes`. */
void pass_into_container(struct changes *changes, char **command);
