/* Printing a launch in place of running it. */
#include "base/arena.h"
#include "base/message.h"
#include "report/page.h"
#include "report/report.h"

static const char *chosen_hosts(const struct launch *launch)
{
    struct words entries = {};
    for (size_t i = 0; launch->handoff.options.all_hosts && i < launch->map.hosts.count; i++)
        words_add(&entries, format("%s on %s", plural(launch->map.hosts.runs[i].slots, "rank"),
                                   launch->map.hosts.runs[i].name));
    return entries.count ? words_join(entries, ", ") : nullptr;
}

static void add_summary(struct text *page, const struct report *report)
{
    const struct launch *launch = report->launch;
    const struct outcome *outcome = report->outcome;
    static const char *const meanings[] = {
        [ROUTE_NONE] = "pbspin pins nothing",
        [ROUTE_VARIABLES] = "the MPI applies the plan below",
        [ROUTE_AGENT] = "each host plans for the ranks that start on it",
    };
    const struct share *share = &launch->resources.share;
    const bool narrowed = !hwloc_bitmap_isequal(launch->resources.cpus, share->held);
    const struct mpi *mpi = launch->launcher.mpi;
    const char *topology = launch->handoff.options.topology;
    const char *memory = memory_policy_name(launch->handoff.options.memory);
    const char *const lines[][2] = {
        {"Host   ", topology ? topology : host_name()},
        {"CPUs   ",
         format(
             "%s (%s), from %s%s", set_format(launch->resources.cpus),
             plural(machine_count_cores(launch->resources.machine, launch->resources.cpus), "core"),
             share->source, narrowed ? ", narrowed by --cpus or --exclude" : "")},
        {"Taken  ",
         *taken_cpus(report) ? format("%s, by your other launches", taken_cpus(report)) : nullptr},
        {"Hosts  ", chosen_hosts(launch)},
        {"MPI    ", mpi ? mpi->name : "any"},
        {"Route  ", format("%s: %s", route_name(outcome->route), meanings[outcome->route])},
        {"Runs   ", outcome->decision.action == ACTION_PLACE
                        ? "as a program of its own, on the cores below"
                    : launch->command[0] && launch_awaits_launcher(launch)
                        ? "on all these CPUs; the plan is for launches that it starts"
                        : nullptr},
        {"Ranks  ",
         ranks_are_guessed(report) && outcome->placement.ranks
             ? format("%zu is a guess; -n gives the count", outcome->placement.plan.ranks)
             : nullptr},
        {"Memory ", memory ? format("%s, on each rank's NUMA nodes", memory) : nullptr},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (lines[i][1])
            page_add_wrapped(page, lines[i][0], strlen(lines[i][0]), lines[i][1]);
}

static void add_site(struct text *page, const struct site *site, const struct outcome *outcome)
{
    static const char *const modes[] = {[SITE_PIN] = "pin",
                                        [SITE_REPORT] =
                                            "report, so the action below is only logged",
                                        [SITE_OFF] = "off"};
    page_add_wrapped(page, "Site   ", 7, format("%s: mode = %s", site_path(), modes[site->mode]));
    page_add_wrapped(page, "Action ", 7,
                     format("%s: %s", outcome_action(outcome), outcome_reason(outcome)));
}

static const char *first_of(struct words names)
{
    return format("%.20s%s", printable(names.at[0]),
                  names.count > 1 ? format(" +%zu", names.count - 1) : "");
}

static void add_ranks(struct text *page, const struct launch *launch,
                      const struct placement *placement)
{
    const size_t count = placement->plan.ranks;
    const bool with_gpus = launch->resources.grant.gpus.count > 0;
    const bool with_nics = launch->resources.nics.count > 1;
    struct words cells = words_split(
        format("rank NUMA threads %s %s CPUs", with_gpus ? "GPU" : "", with_nics ? "adapter" : ""),
        " ");
    const size_t width = cells.count;
    struct pictured_rank *ranks = arena_alloc(count, sizeof *ranks);
    for (size_t rank = 0; rank < count; rank++) {
        const struct assignment *domain = &placement->ranks[rank];
        const char *mems = set_format(domain->mems);
        words_add(&cells, format("%zu", rank));
        words_add(&cells, strlen(mems) > 16 ? format("%.13s...", mems) : mems);
        words_add(&cells, placement->ranks[rank].threads
                              ? format("%zu", placement->ranks[rank].threads)
                              : "-");
        if (with_gpus)
            words_add(&cells, first_of(domain->gpus));
        if (with_nics)
            words_add(&cells, first_of(domain->nics));
        words_add(&cells, set_format(domain->cpus));
        ranks[rank] = (struct pictured_rank){format("%zu", rank), domain->cpus};
    }

    /* On another machine, --cpus stands for the job's cpuset. */
    const struct share *share = &launch->resources.share;
    hwloc_const_bitmap_t cpus =
        launch->handoff.options.topology ? launch->handoff.options.cpus : nullptr;
    page_add_ranks(page, cells, width, launch->resources.machine,
                   cpus ? set_common(share->held, cpus) : share->held, ranks);
}

static bool is_hook(const struct change *change)
{
    return change->value && (strstr(change->value, " --from=") ||
                             is_among(change->name, "LD_PRELOAD ASAN_OPTIONS PBSPIN_*"));
}

static const char *shortened(const char *value, bool verbose)
{
    constexpr int MOST = 44;
    return verbose || strlen(value) <= MOST + 8 ? value : format("%.*s... (see -v)", MOST, value);
}

static void add_changes(struct text *page, const struct changes *changes, bool verbose)
{
    struct words lines = {};
    struct words hooks = {};
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->at[i];
        const char *old = getenv(change->name);
        if (!verbose && is_hook(change)) {
            words_add(&hooks, change->name);
        } else if (old || change->value) {
            const char *line =
                change->value ? format("%s=%s", change->name, shortened(change->value, verbose))
                              : format("unset %s", change->name);
            words_add(&lines, old && !equal(old, change->value)
                                  ? format("%s  (replaces %s)", line, shortened(old, verbose))
                                  : line);
        }
    }
    if (hooks.count > 0)
        words_add(&lines,
                  format("and pbspin's hooks, in %s (see -v)", plural(hooks.count, "variable")));
    text_add(page, "%s", lines.count ? "\nVariables\n" : "");
    for (size_t i = 0; i < lines.count; i++)
        page_add_wrapped(page, "  ", 6, lines.at[i]);
}

static void add_command(struct text *page, char **command)
{
    struct words words = {};
    for (; *command; command++) {
        const bool plain = **command && !strpbrk(*command, " \t\n\"'\\$`!*?[]{}()<>|&;#~");
        words_add(&words, plain ? *command : shell_quote(*command, SHELL_SH));
    }
    if (words.count > 0) {
        text_add(page, "\nCommand\n");
        page_add_wrapped(page, "  ", 6, words_join(words, " "));
    }
}

static void print_json(struct report report)
{
    const struct launch *launch = report.launch;
    const struct placement *placement = &report.outcome->placement;
    struct observed_host host = {
        .name = host_name(),
        .held = mask_on(nullptr, launch->resources.cpus),
        .source = launch->resources.share.source,
        .ranks = arena_alloc(placement->plan.ranks, sizeof *host.ranks),
        .rank_count = placement->plan.ranks,
    };
    for (size_t rank = 0; rank < host.rank_count; rank++)
        host.ranks[rank] =
            (struct observed_rank){.number = rank,
                                   .nics = words_join(placement->ranks[rank].nics, ","),
                                   .mask = mask_on(nullptr, placement->ranks[rank].cpus),
                                   .threads = (unsigned)placement->ranks[rank].threads};
    report.hosts = (struct observed_hosts){&host, 1};
    const struct messages messages = report.outcome->messages;
    for (size_t i = 0; i < messages.count; i++)
        findings_add(&report.warnings, messages.at[i].host, message_kind_name(messages.at[i].kind),
                     messages.at[i].text, nullptr);
    report_print(&report, true, false);
}

void dry_run_print(const struct launch *launch, const struct outcome *outcome,
                   const struct site *site)
{
    const struct options *options = &launch->handoff.options;
    const struct report report = {.kind = REPORT_DRY_RUN,
                                  .launch = launch,
                                  .outcome = outcome,
                                  .job = launch->handoff.job.id};
    if (options->json) {
        print_json(report);
        return;
    }
    struct text page = {};
    if (options->site)
        add_site(&page, site, outcome);
    add_summary(&page, &report);
    add_ranks(&page, launch, &outcome->placement);
    add_changes(&page, &outcome->changes, options->voice == VOICE_VERBOSE);
    add_command(&page, outcome->command);
    print_output(page);
}
