#include "mpi/cmdline.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "host/program.h"
#include "host/wrapper.h"

/* An option with its values, such as "-genv", "NAME" and "VALUE". */
struct use {
    const char *typed;
    enum role role;
    const char *value, *second;
};

static void take_effect(struct cmdline *line, const struct use *use, enum effect effect)
{
    if (effect == EFFECT_BINDS)
        line->binds = use->typed;
    else if (effect == EFFECT_UNBINDS)
        line->unbinds = use->typed;
}

static void take_mapping(struct cmdline *line, const struct use *use, const char *value,
                         const struct syntax *syntax)
{
    line->maps = use->typed;
    if (!syntax->read_mapping(line, value))
        line->binds = use->typed;
}

bool cmdline_read_unit(const char *name, struct mapping *mapping)
{
    mapping->unit = is_among(name, "socket package") ? UNIT_PACKAGE
                    : equal(name, "numa")            ? UNIT_NUMA
                    : equal(name, "l3cache")         ? UNIT_L3
                    : equal(name, "core")            ? UNIT_CORE
                                                     : UNIT_HOST;
    return mapping->unit != UNIT_HOST;
}

static bool is_listed(const char *name, const char *names)
{
    return names && is_among(name, names);
}

static void take_setting(struct cmdline *line, const struct use *use, const struct syntax *syntax)
{
    char *joined = format("%s", use->value);
    const char *name = strsep(&joined, "=");
    const char *value = joined ? joined : use->second;
    /* A name without a value only forwards what is in the environment. */
    if (!value)
        return;
    if (equal(name, "OMP_NUM_THREADS") && use->role == ROLE_SETS)
        line->segments[line->segment_count - 1].threads = value;
    else if (equal(name, "OMP_NUM_THREADS"))
        line->threads = value;
    else if (is_listed(name, syntax->hook))
        line->blocks_hook = use->typed;
    else if (is_listed(name, syntax->mapping))
        take_mapping(line, use, value, syntax);
    else if (is_listed(name, syntax->moving))
        line->moves = use->typed;
    else
        take_effect(line, use,
                    effect_of_setting(format("%s=%s", name, value), syntax->reader | READ_BY_RANK));
}

void cmdline_add_setting(struct cmdline *line, const char *setting, const struct syntax *syntax)
{
    take_setting(line, &(struct use){setting, ROLE_SETS_ALL, setting, nullptr}, syntax);
}

static void take_use(struct cmdline *line, const struct use *use, const struct syntax *syntax)
{
    struct segment *segment = &line->segments[line->segment_count - 1];
    switch (use->role) {
    case ROLE_RANKS:
        if (!parse_number(use->value, MAX_JOB_RANKS, &segment->ranks))
            line->unknown = use->typed;
        break;
    case ROLE_RANKS_PER_HOST:
        parse_number(use->value, MAX_LOCAL_RANKS, &line->ranks_per_host);
        break;
    case ROLE_HOSTS:
        words_add(&line->host_lists, use->value);
        segment->hosts = use->value;
        break;
    case ROLE_HOST_FILE:
        words_add(&line->host_files, use->value);
        break;
    case ROLE_LOCATES_PROGRAM:
        words_add(&line->directories, use->value);
        break;
    case ROLE_BINDS:
        take_effect(line, use, effect_of_policy(use->value));
        break;
    case ROLE_BINDS_GPUS:
        line->binds_gpus = use->typed;
        break;
    case ROLE_MAPS:
        take_mapping(line, use, use->value, syntax);
        break;
    case ROLE_MOVES:
        line->moves = use->typed;
        break;
    case ROLE_ASKS:
        line->asks = use->typed;
        break;
    case ROLE_SETS:
    case ROLE_SETS_ALL:
        take_setting(line, use, syntax);
        break;
    case ROLE_FILTERS:
        if (!strstr(use->value, "LD_PRELOAD") || !strstr(use->value, "PBSPIN_AGENT"))
            line->blocks_preload = use->typed;
        break;
    case ROLE_FORWARDS:
        line->blocks_preload = nullptr;
        break;
    case ROLE_REPLACES_HOOK:
        line->blocks_hook = use->typed;
        break;
    case ROLE_HOLDS_PROGRAMS:
        line->unknown = use->typed;
        break;
    case ROLE_REDIRECTS:
    case ROLE_OTHER:
        break;
    }
}

static const struct launcher_option *look_up(const char *word, const struct syntax *syntax)
{
    word += starts_with(word, "--") ? 2 : 1;
    const char *name = copy_of(word, strcspn(word, "="));
    for (const struct launcher_option *option = syntax->options; option->names; option++)
        if (is_among(name, option->names))
            return option;
    return nullptr;
}

/* Reads the option at `word`, and returns the word after it. */
static char **read_option(struct cmdline *line, char **word, const struct syntax *syntax)
{
    char **const start = word++;
    const struct launcher_option *option = look_up(*start, syntax);
    const char *attached = strchr(*start, '=');
    if (!option) {
        /* Read on, past what is surely not the program: the user's binding may come later. */
        line->unknown = *start;
        return word + (!attached && *word && **word != '-' && !program_find(*word, nullptr));
    }

    const char *values[2] = {attached ? attached + 1 : "", nullptr};
    for (size_t i = attached != nullptr; i < option->values && i < COUNT_OF(values); i++) {
        if (i == 1 && strchr(values[0], '='))
            break;
        if (!*word) {
            line->unknown = *start;
            return word;
        }
        values[i] = *word++;
    }
    const char *own = option->means ? strchr(option->means, '#') : nullptr;
    if (own)
        values[0] =
            format("%.*s%s%s", (int)(own - option->means), option->means, values[0], own + 1);
    else if (option->means)
        values[0] = option->means;
    const struct words typed = {(const char **)start, (size_t)(word - start)};
    take_use(line, &(struct use){words_join(typed, " "), option->role, values[0], values[1]},
             syntax);
    for (size_t i = 0; option->role == ROLE_REDIRECTS && i < typed.count; i++)
        words_add(&line->redirections, typed.at[i]);
    return word;
}

void cmdline_read(struct cmdline *line, char **command, const struct syntax *syntax)
{
    char **word = command;
    do {
        line->segments = arena_grow(line->segments, line->segment_count, sizeof *line->segments);
        struct segment *segment = &line->segments[line->segment_count++];
        for (word++; *word && **word == '-' && !equal(*word, "--");)
            word = read_option(line, word, syntax);
        word += equal(*word, "--");
        segment->program = *word && !equal(*word, ":") && !line->unknown ? word : nullptr;
        while (*word && (syntax->has_one_part || !equal(*word, ":")))
            word++;
        segment->end = word;
        /* What env sets in front of the program is for the rank alone, not for the launcher. */
        const struct words own =
            wrappers_settings(segment->program ? segment->program : word, word);
        for (size_t i = 0; i < own.count; i++) {
            take_setting(line, &(struct use){own.at[i], ROLE_SETS, own.at[i], nullptr},
                         &(struct syntax){});
            if (strstr(own.at[i], "_VISIBLE_DEVICES=") ||
                starts_with(own.at[i], "ZE_AFFINITY_MASK="))
                line->binds_gpus = own.at[i];
        }
    } while (*word);
}

size_t cmdline_ranks(const struct cmdline *line)
{
    size_t ranks = 0;
    for (size_t i = 0; i < line->segment_count; i++) {
        if (line->segments[i].ranks == 0 || line->unknown)
            return 0;
        ranks += line->segments[i].ranks;
    }
    return ranks;
}

const char *cmdline_find_program(const struct cmdline *line, const char *name)
{
    const char *path = nullptr;
    for (size_t i = 0; name && *name != '/' && !path && i < line->directories.count; i++)
        path = program_find(format("%s/%s", line->directories.at[i], name), nullptr);
    if (name && !path)
        path = program_find(name, nullptr);
    return name && !path ? program_find(name, ".") : path;
}
