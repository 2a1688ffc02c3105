/* The judge of --check and --verify, on more hosts than any test could start. */
#include "report/matching.h"
#include "report/report.h"
#include "suites.h"

static const char *const foldings[][2] = {
    {"n1", "n1"},
    {"login n1 n2 n3 n7 n9 n10", "login,n[1-3,7,9-10]"},
    {"n008 n009 n010 n012", "n[008-010,012]"},
    {"r1n1.site r1n2.site r2n1.site", "r1n[1-2].site,r2n1.site"},
    {"a b", "a,b"},
};

START_TEST(host_names_fold)
{
    ck_assert_str_eq(fold_host_names(words_split(foldings[_i][0], " ")), foldings[_i][1]);
}
END_TEST

/* Each thread's CPUs, and how many threads are short of how many CPUs. */
static const struct {
    const char *masks;
    size_t threads, cpus;
} crowds[] = {
    {"0 1 2", 0, 0},     {"0 0 1", 2, 1},           {"0-1 0", 0, 0},
    {"0-2 0-1 0", 0, 0}, {"0-1 0-1 0-1 0-7", 3, 2}, {"0 0 0 5 5", 5, 2},
};

START_TEST(threads_short_of_cpus)
{
    const struct words masks = words_split(crowds[_i].masks, " ");
    struct group *groups = arena_alloc(masks.count, sizeof *groups);
    for (size_t i = 0; i < masks.count; i++)
        groups[i] = (struct group){set_parse(masks.at[i], NULL), 1};
    const struct shortage shortage = find_shortage(groups, masks.count);
    ck_assert_uint_eq(shortage.threads, crowds[_i].threads);
    ck_assert_uint_eq(shortage.members, crowds[_i].cpus);
}
END_TEST

#define HOST "host 0-3 0-1 cpuset 2 0 0 0,"
#define RANK "rank 0 9 app 0-1/0 0-1/0 0 0 0 9.0-1/0 -,"
#define READY "readiness 9999999 1 1 0,library app%20libm.so%20/l/libm.so%20a1,"

/* Host 77's records, with commas between, and the fault that they show. The first is healthy. */
static const struct {
    enum report_kind kind;
    const char *records, *fault;
} odd_hosts[] = {
    {REPORT_CHECK, HOST RANK READY, NULL},
    {REPORT_VERIFY, HOST RANK, NULL},
    {REPORT_CHECK, HOST "rank 0 9 app 4-5/2 - 0 1 0 - -", "outside"},
    {REPORT_VERIFY, HOST "rank 0 9 app 2-3/1 0-1/0 0 0 0 - -", "moved"},
    {REPORT_CHECK, HOST "rank 0 9 app 0-3/0-1 - 0 0 0 - -", "unpinned"},
    {REPORT_VERIFY, HOST "rank 0 9 app 0-3/0-1 - 0 0 0 - -,rank 1 9 app 0-3/0-1 - 0 0 0 - -",
     "unpinned"},
    {REPORT_CHECK, HOST "rank 0 9 app 0-3/0-1 0-3/0-1 3 0 0 - -", "oversubscribed"},
    {REPORT_VERIFY, HOST RANK RANK, "shared-cores"},
    {REPORT_VERIFY, HOST RANK RANK RANK, "oversubscribed"},
    {REPORT_VERIFY, HOST, "unseen"},
    {REPORT_CHECK, HOST RANK "readiness 64 1 1 0", "memlock"},
    {REPORT_CHECK, HOST RANK "readiness 9999999 1 0 0", "rdma"},
    {REPORT_CHECK, HOST RANK "readiness 9999999 1 1 1", "dapl"},
    {REPORT_CHECK, HOST RANK "library app%20libm.so%20/l/libm.so%20b2", "library"},
    {REPORT_CHECK, HOST RANK "message unpinned any%20words", "unpinned"},
    {REPORT_CHECK, "unreachable", "unreachable"},
};

START_TEST(one_odd_host_in_five_hundred)
{
    struct text output = {0};
    for (size_t host = 500; host > 0; host--) {
        const struct words records = words_split(odd_hosts[host == 77 ? _i : 0].records, ",");
        for (size_t i = 0; i < records.count; i++)
            text_add(&output,
                     "[1,0]<stdout>:%c" REPORT_MARK "cut in t" REPORT_MARK
                     "n%zu %s ;</x>\r\nwo ;\n",
                     0, host, records.at[i]);
    }
    struct report report = {.kind = odd_hosts[_i].kind,
                            .hosts = observed_read(output, &(struct words){0})};
    report_judge(&report);
    const char *page = report_as_page(&report, false).chars;
    ck_assert_uint_eq(report.hosts.count, 500);
    ck_assert_uint_lt(words_split(page, "\n").count, 13);
    ck_assert_uint_eq(report.faults.count, odd_hosts[_i].fault != NULL);
    if (odd_hosts[_i].fault) {
        ck_assert_str_eq(report.faults.at[0].kind, odd_hosts[_i].fault);
        ck_assert_str_eq(fold_host_names(report.faults.at[0].hosts), "n77");
    } else {
        ck_assert(starts_with(page, "n[1-500]\n"));
    }
}
END_TEST

void add_judge_tests(TCase *tests)
{
    ADD_TABLE(tests, host_names_fold, foldings);
    ADD_TABLE(tests, threads_short_of_cpus, crowds);
    ADD_TABLE(tests, one_odd_host_in_five_hundred, odd_hosts);
}
