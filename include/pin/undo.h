/* PBSPIN_UNDO: the values that pbspin replaced, for --unset and for a second pbspin. */
#pragma once

#include "base/changes.h"

#define UNDO_VARIABLE "PBSPIN_UNDO"

/* Adds a change that remembers the present value of every variable in `changes`. */
void undo_remember(struct changes *changes);

/* Adds changes that restore them, except `kept` and those that someone has changed since. */
void undo_restore(struct changes *changes, const char *kept);
