/* The one table of the variables and parameters that bind ranks or their threads. */
#pragma once

#include "base/changes.h"
#include "base/message.h"

/* Who reads a variable. Each is a bit, so that they can be combined. */
enum reader {
    READ_BY_HYDRA = 1 << 0,
    READ_BY_OPEN_MPI = 1 << 1,
    READ_BY_PALS = 1 << 2,
    READ_BY_MPT = 1 << 3,
    READ_BY_RANK = 1 << 4, /* a library in the rank itself, under any launcher */
    READ_BY_LAUNCHERS = READ_BY_RANK - 1,
};

enum effect {
    EFFECT_NONE,
    EFFECT_BINDS,
    EFFECT_UNBINDS,
    EFFECT_REBINDS, /* switches on a library's own binding, which names no CPUs */
};

/* What the value of a binding option, such as "core" or "none", does. */
enum effect effect_of_policy(const char *value);

/* What a NAME=VALUE does to these `readers`. Open MPI's may be with or without their prefix. */
enum effect effect_of_setting(const char *setting, unsigned readers);

#define OVERRIDES_INHERITED "overriding the inherited %.120s; PBSPIN=off keeps it"

/* Unsets the variables that would have these `readers` bind, with a note on each. */
void bindings_drop(unsigned readers, struct changes *changes, struct messages *messages);

/* For --bind-threads. The user's own binding of threads loses with a note, unless this `yields`. */
void bindings_bind_threads(bool yields, struct changes *changes, struct messages *messages);
