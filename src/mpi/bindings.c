#include "mpi/bindings.h"

#include <string.h>
#include <unistd.h>

#include "base/arena.h"

static bool is_off(const char *value)
{
    return is_among(lower_case(value), "none* off no false disable");
}

enum effect effect_of_policy(const char *value)
{
    if (starts_with(value, "verbose"))
        value += strlen("verbose") + (value[strlen("verbose")] == ',');
    if (starts_with(value, "pin=") && !strchr(value, ';'))
        return is_off(value + strlen("pin=")) || equal(value, "pin=0") ? EFFECT_UNBINDS
                                                                       : EFFECT_NONE;
    return is_off(value) ? EFFECT_UNBINDS : *value ? EFFECT_BINDS : EFFECT_NONE;
}

/* Binding is on by default, so "on" says nothing. */
static enum effect effect_of_switch(const char *value)
{
    return is_off(value) || equal(value, "0") ? EFFECT_UNBINDS : EFFECT_NONE;
}

static enum effect effect_of_rebinding(const char *value)
{
    return *value && effect_of_switch(value) == EFFECT_NONE ? EFFECT_REBINDS : EFFECT_NONE;
}

/* Only CPU numbers, or leave to ignore the mask, take threads out of their rank's domain. */
static enum effect effect_of_places(const char *value)
{
    const bool leaves =
        strchr(value, '{') || strcasestr(value, "proclist") || strcasestr(value, "norespect");
    return leaves ? EFFECT_BINDS : EFFECT_NONE;
}

/* Names are as is_among() takes them. */
static const struct {
    enum reader reader;
    enum effect (*effect)(const char *value);
    const char *names;
} variables[] = {
    {READ_BY_HYDRA, effect_of_policy,
     "HYDRA_BINDING I_MPI_PIN_DOMAIN I_MPI_PIN_PROC* I_MPI_PIN_ORDER I_MPI_PIN_CELL "
     "MV2_CPU_MAPPING MV2_CPU_BINDING* MVP_CPU_MAPPING MVP_CPU_BINDING*"},
    {READ_BY_HYDRA, effect_of_switch, "I_MPI_PIN MV2_ENABLE_AFFINITY MVP_ENABLE_AFFINITY"},
    {READ_BY_OPEN_MPI, effect_of_policy,
     "hwloc_base_binding_policy hwloc_default_binding_policy hwloc_base_cpu_* "
     "hwloc_default_cpu_list hwloc_base_slot_list hwloc_base_bind_to_* rmaps_rank_file_path "
     "orte_rankfile rmaps_base_cpus_per_*"},
    {READ_BY_OPEN_MPI, effect_of_switch, "mpi_paffinity_alone"},
    {READ_BY_PALS, effect_of_policy, "PALS_CPU_BIND PALS_DEPTH"},
    {READ_BY_MPT, effect_of_policy, "MPI_DSM_CPULIST MPI_DSM_OFF"},
    {READ_BY_MPT, effect_of_switch, "MPI_DSM_DISTRIBUTE MPI_SHEPHERD"},
    {READ_BY_RANK, effect_of_switch, "PBSPIN"},
    {READ_BY_RANK, effect_of_policy, "GOMP_CPU_AFFINITY"},
    {READ_BY_RANK, effect_of_places, "OMP_PLACES KMP_AFFINITY"},
    {READ_BY_RANK, effect_of_rebinding,
     "JULIA_EXCLUSIVE FLUENT_AFFINITY MV2_ENABLE_AFFINITY MVP_ENABLE_AFFINITY"},
};

enum effect effect_of_setting(const char *setting, unsigned readers)
{
    setting += is_among(setting, "OMPI_MCA_* PRTE_MCA_*") ? strlen("OMPI_MCA_") : 0;
    char name[64] = "";
    const size_t length = strcspn(setting, "=");
    if (!setting[length] || length >= sizeof name)
        return EFFECT_NONE;
    memcpy(name, setting, length);
    enum effect effect = EFFECT_NONE;
    for (size_t i = 0; i < COUNT_OF(variables) && effect == EFFECT_NONE; i++)
        if (variables[i].reader & readers && is_among(name, variables[i].names))
            effect = variables[i].effect(setting + length + 1);
    return effect;
}

/* Intel's other words can stay, unless they go with a list of CPUs. */
static const char *harmless_part(const char *kmp_affinity)
{
    const struct words words = words_split(kmp_affinity, ", ");
    struct words kept = {};
    for (size_t i = 0; i < words.count && !strcasestr(kmp_affinity, "proclist"); i++)
        if (strcasecmp(words.at[i], "norespect") != 0)
            words_add(&kept, words.at[i]);
    return kept.count ? words_join(kept, ",") : nullptr;
}

void bindings_drop(unsigned readers, struct changes *changes, struct messages *messages)
{
    for (char **variable = environ; *variable; variable++) {
        const enum effect effect = effect_of_setting(*variable, readers);
        if (effect == EFFECT_NONE || effect == EFFECT_UNBINDS)
            continue;
        char *value = duplicate(*variable);
        const char *name = strsep(&value, "=");
        if (!is_variable_name(name) || !equal(changes_get(changes, name), value))
            continue;
        changes_set(changes, name, equal(name, "KMP_AFFINITY") ? harmless_part(value) : nullptr);
        tell(messages, MESSAGE_REPLACED, OVERRIDES_INHERITED, *variable);
    }
}

void bindings_bind_threads(bool yields, struct changes *changes, struct messages *messages)
{
    /* "close" keeps the threads on the first cores of a domain, which are the reserved ones. */
    static const char settings[] = "OMP_PLACES=cores OMP_PROC_BIND=close";
    static const char *const names[] = {"KMP_AFFINITY", "OMP_PLACES", "OMP_PROC_BIND"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = changes_get(changes, names[i]);
        const char *own = value ? format("%s=%s", names[i], value) : nullptr;
        if (!own || is_among(own, settings))
            continue;
        if (yields)
            return;
        tell(messages, MESSAGE_REPLACED, "overriding the inherited %.120s for --bind-threads", own);
    }
    changes_add_settings(changes, format("KMP_AFFINITY* %s", settings));
}
