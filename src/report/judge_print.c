#include "base/json.h"
#include "report/check.h"
#include "report/dry_run.h"
#include "report/page.h"

/* All that makes two hosts alike. */
static const char *describe(const struct probed_host *host)
{
    if (host->rank_count == 0)
        return "no report";
    struct words places = {0};
    for (size_t i = 0; i < host->rank_count; i++) {
        const struct probed_rank *rank = &host->ranks[i];
        const char *threads = rank->threads ? format(" (%s)", plural(rank->threads, "thread")) : "";
        words_add(&places, format("%s%s", rank->cpus, threads));
    }
    return format("cpuset %s; %s on %s", host->cpus ? host->cpus : "unknown",
                  plural(host->rank_count, "rank"), words_join(places, " | "));
}

struct text judgement_as_page(const struct judgement *judgement)
{
    struct findings likenesses = {0};
    size_t ranks = 0;
    for (size_t i = 0; i < judgement->host_count; i++) {
        findings_add(&likenesses, judgement->hosts[i].name, "", describe(&judgement->hosts[i]),
                     NULL);
        ranks += judgement->hosts[i].rank_count;
    }
    struct text page = {0};
    for (size_t i = 0; i < likenesses.count; i++) {
        page_add_wrapped(&page, "", 0, fold_host_names(likenesses.at[i].hosts));
        page_add_wrapped(&page, "  ", 4, likenesses.at[i].message);
    }
    findings_add_to_page(&judgement->warnings, "Warning", &page);
    findings_add_to_page(&judgement->faults, "FAULT", &page);
    text_add(&page, "\n%s on %s: %s\n", plural(ranks, "rank"),
             plural(judgement->host_count, "host"),
             judgement->faults.count ? plural(judgement->faults.count, "fault") : "all is well");
    return page;
}

static const char *host_as_json(const struct probed_host *host)
{
    struct words ranks = {0};
    for (size_t i = 0; i < host->rank_count; i++) {
        const struct probed_rank *rank = &host->ranks[i];
        words_add(&ranks,
                  JSON_OBJECT("rank", json_number(rank->number), //
                              "cpus", json_string(rank->cpus),   //
                              "threads", rank->threads ? json_number(rank->threads) : "null"));
    }
    return JSON_OBJECT("name", json_string(host->name), "cpus", json_string(host->cpus), "ranks",
                       json_array(ranks));
}

const char *judgement_as_json(const struct judgement *judgement, const struct launch *launch)
{
    struct words hosts = {0};
    for (size_t i = 0; i < judgement->host_count; i++)
        words_add(&hosts, host_as_json(&judgement->hosts[i]));
    struct words warnings = {0};
    for (size_t i = 0; i < judgement->warnings.count; i++) {
        const struct finding *warning = &judgement->warnings.at[i];
        words_add(&warnings, format("%s%s%s", fold_host_names(warning->hosts),
                                    warning->hosts.count ? ": " : "", warning->message));
    }
    return JSON_OBJECT("mpi", json_string(launch->launcher.mpi->name),  //
                       "route", json_string(route_name(launch->route)), //
                       "hosts", json_array(hosts),                      //
                       "faults", findings_as_json(&judgement->faults),  //
                       "warnings", json_strings(warnings));
}
