/* The two pure decisions: which CPUs are the job's, and what to do with a command. */
#include "launch/decide.h"
#include "pbs/share.h"
#include "suites.h"

#define OWN "/pbs/7.1"
#define SIBLING "/pbs/7.2"

/* Each group is "PATH CPUS". The host has the CPUs 0-15, unless `reach` is given. */
static const struct {
    const char *job, *hinted_path, *mask, *domain;
    const char *own, *hinted, *found, *reach;
    const char *held, *narrower;
    enum tenure tenure;
    bool in_container, beside_jobs, bounds;
} shares[] = {
    {.mask = "2-3", .held = "2-3"},
    {.mask = "0-15", .beside_jobs = true, .held = "0-15", .tenure = TENURE_NO_JOB},
    {.job = "7.s", .held = "0-15", .tenure = TENURE_HOST},
    {.job = "7.s", .in_container = true, .reach = "4-7", .held = "4-7", .tenure = TENURE_CONTAINER},
    {.job = "7.s", .own = OWN " 4-7", .held = "4-7", .bounds = true},
    {.job = "7.s",
     .own = OWN " 4-7",
     .mask = "0-5",
     .held = "4-7",
     .narrower = "4-5",
     .bounds = true},
    {.job = "7.s", .own = OWN " 4-7", .domain = "6", .held = "6", .bounds = true},
    /* The group that a process is in counts before any name. */
    {.job = "7.s",
     .hinted_path = SIBLING,
     .own = OWN " 4-7",
     .hinted = SIBLING " 0-3",
     .held = "4-7",
     .bounds = true},
    /* Ranks that ssh has started. */
    {.job = "7.s", .hinted_path = OWN, .hinted = OWN " 4-7", .held = "4-7", .bounds = true},
    {.job = "7.s", .found = OWN " 4-7", .held = "4-7", .bounds = true},
    {.job = "7[1].s",
     .hinted_path = SIBLING,
     .hinted = SIBLING " 0-3",
     .found = OWN " 4-7",
     .held = "4-7",
     .bounds = true},
    {.job = "7.s", .hinted_path = OWN, .held = nullptr},
    {.job = "7.s", .hinted_path = OWN, .hinted = OWN " 4-7", .reach = "0-1", .held = nullptr},
};

static hwloc_const_bitmap_t set_of(const char *list)
{
    return list ? set_parse(list, nullptr) : nullptr;
}

static struct job_group group_of(const char *text)
{
    const struct words words = words_split(text, " ");
    return text ? (struct job_group){.path = words.at[0], .cpus = set_of(words.at[1])}
                : (struct job_group){};
}

START_TEST(the_share_follows_from_what_was_read)
{
    const struct share_hints hints = {shares[_i].job, shares[_i].hinted_path,
                                      set_of(shares[_i].mask), set_of(shares[_i].domain)};
    const struct share_evidence evidence = {
        .own = group_of(shares[_i].own),
        .hinted = group_of(shares[_i].hinted),
        .found = group_of(shares[_i].found),
        .reach = set_of(shares[_i].reach ? shares[_i].reach : "0-15"),
        .in_container = shares[_i].in_container,
        .beside_jobs = shares[_i].beside_jobs,
    };
    const struct share share = share_from(hints, &evidence);
    ck_assert_pstr_eq(share.held ? set_format(share.held) : nullptr, shares[_i].held);
    ck_assert_pstr_eq(share.mask ? set_format(share.mask) : nullptr, shares[_i].narrower);
    ck_assert(share.tenure == shares[_i].tenure && share.bounds == shares[_i].bounds);
}
END_TEST

#define LAUNCHER .subject = SUBJECT_LAUNCHER
#define SITE LAUNCHER, .site = true, .hidden = true

/* The facts, the action, and a part of what the user is told, if anything. */
static const struct {
    struct facts facts;
    enum action action;
    const char *told;
} decisions[] = {
    {{LAUNCHER}, ACTION_PIN, nullptr},
    {{LAUNCHER, .off = true, .binds = "-bind-to core"}, ACTION_PASS, nullptr},
    {{LAUNCHER, .asks = "--help"}, ACTION_PASS, nullptr},
    {{LAUNCHER, .prepared = true}, ACTION_PASS, nullptr},
    {{LAUNCHER, .binds = "-bind-to core", .insists = true}, ACTION_ASIDE, "-bind-to core"},
    {{LAUNCHER, .unbinds = "-bind-to none"}, ACTION_ASIDE, "-bind-to none"},
    {{LAUNCHER, .unbinds = "-bind-to none", .insists = true}, ACTION_PIN, nullptr},
    {{LAUNCHER, .maps = "-map-by numa"}, ACTION_PIN, nullptr},
    {{LAUNCHER, .hidden = true, .binds = "-bind-to core"},
     ACTION_PIN,
     "overriding '-bind-to core'"},
    {{LAUNCHER, .hidden = true, .maps = "-map-by numa"}, ACTION_PIN, "overriding '-map-by numa'"},
    {{LAUNCHER, .binder = "numactl"}, ACTION_RELEASE, "numactl"},
    {{LAUNCHER, .binder = "taskset", .binder_is_guess = true}, ACTION_ASIDE, "taskset"},
    {{LAUNCHER, .unpinnable = "no cpuset"}, ACTION_RELEASE, "no cpuset"},
    {{LAUNCHER, .unpinnable = "no cpuset", .binds = "-bind-to core"},
     ACTION_ASIDE,
     "-bind-to core"},
    {{.subject = SUBJECT_FOREIGN}, ACTION_PIN, nullptr},
    {{.subject = SUBJECT_PROGRAM}, ACTION_WATCH, nullptr},
    {{.subject = SUBJECT_PROGRAM, .unpinnable = "no cpuset"}, ACTION_RELEASE, "no cpuset"},
    {{.subject = SUBJECT_THREADED}, ACTION_PLACE, nullptr},
    {{.subject = SUBJECT_TASK, .unpinnable = "no cpuset"}, ACTION_PLACE, nullptr},
    {{.subject = SUBJECT_TASK, .queues = true, .unqueued = "no record"},
     ACTION_RELEASE,
     "no record"},
    {{.subject = SUBJECT_CONTAINER}, ACTION_PASS, nullptr},
    {{.subject = SUBJECT_CONTAINER, .contained = "mpirun"}, ACTION_PASS, "inside a container"},
    {{.subject = SUBJECT_CONTAINER, .contained = "mpirun", .site = true}, ACTION_PASS, nullptr},
    {{.subject = SUBJECT_PROGRAM, .site = true}, ACTION_WATCH, nullptr},
    {{.subject = SUBJECT_FOREIGN, .site = true, .hidden = true}, ACTION_PASS, nullptr},
    {{SITE}, ACTION_PIN, nullptr},
    {{SITE, .binds = "-bind-to core"}, ACTION_PASS, nullptr},
    {{SITE, .unbinds = "-bind-to none"}, ACTION_PASS, nullptr},
    {{SITE, .binder = "numactl"}, ACTION_PASS, nullptr},
    {{SITE, .implied = "I_MPI_PIN_DOMAIN=omp"}, ACTION_PASS, nullptr},
    {{SITE, .refusal = "off"}, ACTION_PASS, nullptr},
    {{SITE, .unpinnable = "no cpuset"}, ACTION_RELEASE, nullptr},
    {{SITE, .objection = "too many ranks"}, ACTION_RELEASE, nullptr},
    {{SITE, .objection = "few ranks", .binds_nothing = true}, ACTION_PASS, nullptr},
    {{SITE, .out_of_reach = "a static program"}, ACTION_PASS, nullptr},
};

START_TEST(the_action_follows_from_the_facts)
{
    const struct decision decision = decide(&decisions[_i].facts);
    ck_assert_int_eq(decision.action, decisions[_i].action);
    ck_assert(decision.told == (decisions[_i].told != nullptr));
    ck_assert(!decisions[_i].told || strstr(decision.reason.text, decisions[_i].told));
}
END_TEST

void add_decide_tests(TCase *tests)
{
    ADD_TABLE(tests, the_share_follows_from_what_was_read, shares);
    ADD_TABLE(tests, the_action_follows_from_the_facts, decisions);
}
