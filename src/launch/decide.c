#include "launch/decide.h"

#include "pin/agent.h"

static struct decision quietly(enum action action, const char *reason)
{
    return (struct decision){.action = action, .reason = {MESSAGE_ASIDE, nullptr, reason}};
}

static struct decision saying(enum action action, enum message_kind kind, const char *reason)
{
    return (struct decision){.action = action, .reason = {kind, nullptr, reason}, .told = true};
}

static struct decision release(const struct facts *facts)
{
    struct decision decision =
        saying(ACTION_RELEASE, MESSAGE_UNPINNED, format("not pinning: %s", facts->unpinnable));
    decision.reason.host = host_name();
    return decision;
}

/* A container sees none of pbspin's files, so it starts without the hooks. */
static struct decision for_container(const struct facts *facts)
{
    if (!facts->contained || facts->site)
        return quietly(ACTION_PASS, nullptr);
    return saying(ACTION_PASS, MESSAGE_UNPINNED,
                  format("not pinning: %s runs inside a container, where no hook reaches; run the "
                         "launcher outside, and the container as its program",
                         facts->contained));
}

/* Nobody asked a site's default to pin, so anything that the user may have meant wins. */
static struct decision for_site(const struct facts *facts)
{
    if (facts->subject != SUBJECT_LAUNCHER)
        return facts->hidden ? quietly(ACTION_PASS, "the launcher is none that pbspin knows")
                             : quietly(ACTION_WATCH, nullptr);
    if (facts->refusal)
        return quietly(ACTION_PASS, facts->refusal);
    const char *const words[] = {facts->binds, facts->unbinds, facts->binder, facts->implied};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (words[i])
            return quietly(ACTION_PASS, format("it yields to '%s'", words[i]));
    if (facts->out_of_reach)
        return quietly(ACTION_PASS, facts->out_of_reach);
    /* A launcher that binds by itself might do so on other jobs' CPUs. */
    const char *against = facts->unpinnable ? facts->unpinnable : facts->objection;
    if (against)
        return quietly(facts->binds_nothing ? ACTION_PASS : ACTION_RELEASE, against);
    return quietly(ACTION_PIN, nullptr);
}

static struct decision for_launcher(const struct facts *facts)
{
    const char *word = facts->binds ? facts->binds : facts->insists ? nullptr : facts->unbinds;
    if (word && !facts->hidden && facts->queues)
        return saying(ACTION_ASIDE, MESSAGE_ASIDE,
                      format("standing aside for '%s', but only within the cores that --wait "
                             "reserves; -c gives each rank more",
                             word));
    if (word && !facts->hidden)
        return saying(ACTION_ASIDE, MESSAGE_ASIDE,
                      format("standing aside, as '%s' %s; drop it to let pbspin place them", word,
                             facts->binds ? "places the ranks" : "leaves the ranks unbound"));
    /* A tool that does run gets the whole share. If it may not, the launcher must still bind. */
    if (facts->binder)
        return saying(facts->binder_is_guess ? ACTION_ASIDE : ACTION_RELEASE, MESSAGE_ASIDE,
                      format(BINDS_ITSELF, facts->binder));
    if (facts->unpinnable)
        return release(facts);
    word = facts->binds ? facts->binds : facts->maps ? facts->maps : facts->unbinds;
    if (word && facts->hidden)
        return saying(ACTION_PIN, MESSAGE_REPLACED,
                      format("overriding '%s' on the launcher's line; PBSPIN=off keeps it", word));
    return quietly(ACTION_PIN, nullptr);
}

static struct decision choose_action(const struct facts *facts)
{
    if (facts->off)
        return quietly(ACTION_PASS, "PBSPIN is off");
    if (facts->prepared || facts->asks)
        return quietly(ACTION_PASS, facts->asks ? "the launcher starts no ranks" : nullptr);
    if (facts->subject == SUBJECT_CONTAINER)
        return for_container(facts);
    /* All who wait would be pinned to the first core at once. */
    if (facts->unqueued)
        return saying(
            ACTION_RELEASE, MESSAGE_UNPINNED,
            format(
                "not pinning or waiting, as %s; PBSPIN_RECORD_DIR can name another local directory",
                facts->unqueued));
    /* A task takes its turn even on a host where it can't be pinned. */
    if (facts->subject == SUBJECT_TASK)
        return quietly(ACTION_PLACE, nullptr);
    if (facts->site)
        return for_site(facts);
    if (facts->subject == SUBJECT_LAUNCHER || facts->subject == SUBJECT_FOREIGN)
        return for_launcher(facts);
    if (facts->unpinnable)
        return release(facts);
    return quietly(facts->subject == SUBJECT_THREADED ? ACTION_PLACE : ACTION_WATCH, nullptr);
}

struct decision decide(const struct facts *facts)
{
    struct decision decision = choose_action(facts);
    decision.waits = facts->queues && !facts->unqueued && decision.action != ACTION_PASS;
    return decision;
}
