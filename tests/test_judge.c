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
        groups[i] = (struct group){set_parse(masks.at[i], nullptr), 1};
    const struct shortage shortage = find_shortage(groups, masks.count);
    ck_assert_uint_eq(shortage.threads, crowds[_i].threads);
    ck_assert_uint_eq(shortage.members, crowds[_i].cpus);
}
END_TEST

#define HOST "host 0 held=0-3/0-1@source=cpuset@slots=2;"
#define ON(mask) "rank 0 pid=9@program=app@mask=" mask
#define BUSY ON("0-1/0") "@planned=0-1/0@busy=9.0-1/0@ran=1000"
#define RANK BUSY ";"
#define ASLEEP ON("0-1/0") "@planned=0-1/0;"
#define READY(more) "host 0 known=1@rdma_devices=1@" more ";"
#define WELL READY("locked_kib=9999999@active_ports=1") "library 0 app%20libm.so%20/l/libm.so%20a1;"

/* Host 77's records, their fault, and a part of its remedy. The first is healthy. */
static const struct {
    enum report_kind kind;
    const char *records, *fault, *remedy;
} odd_hosts[] = {
    {REPORT_CHECK, HOST RANK WELL, nullptr, nullptr},
    {REPORT_VERIFY, HOST RANK, nullptr, nullptr},
    {REPORT_VERIFY, HOST RANK ASLEEP ASLEEP, nullptr, nullptr},
    {REPORT_CHECK, HOST ON("4-5/2") "@strays=1", "outside", "through pbspin"},
    {REPORT_VERIFY, HOST ON("2-3/1") "@planned=0-1/0", "moved", "own pinning"},
    {REPORT_VERIFY, HOST ON("2-3/1") "@planned=0-1/0@setting=OMP_PROC_BIND", "moved",
     "drop OMP_PROC_BIND"},
    {REPORT_CHECK, HOST ON("0-3/0-1"), "unpinned", "--rank"},
    {REPORT_VERIFY, HOST ON("0-3/0-1;") ON("0-3/0-1"), "unpinned", "through pbspin"},
    {REPORT_CHECK, HOST ON("0-3/0-1") "@planned=0-3/0-1@threads=3", "oversubscribed", "fewer"},
    {REPORT_VERIFY, HOST RANK RANK, "shared-cores", "-c"},
    {REPORT_VERIFY, HOST BUSY "@by_site=1@starves=1;" RANK, "shared-cores", "PBSPIN=off"},
    {REPORT_VERIFY, HOST RANK RANK BUSY "@starves=1", "oversubscribed", "fewer"},
    {REPORT_VERIFY, HOST BUSY "@starves=1", "shared-cores", "isolcpus"},
    {REPORT_VERIFY, HOST BUSY "@starves=1;host 0 intruder=hog", "shared-cores", "stop that"},
    {REPORT_VERIFY, HOST BUSY "@stopped=1", "stopped", "CONT"},
    {REPORT_VERIFY, HOST, "unseen", "while"},
    {REPORT_CHECK, HOST RANK READY("locked_kib=64@active_ports=1"), "memlock", "pbs_mom"},
    {REPORT_CHECK, HOST RANK READY("locked_kib=9999999"), "rdma", "ibstat"},
    {REPORT_CHECK, HOST RANK WELL READY("lacks_dat_conf=1"), "dapl", "dat.conf"},
    {REPORT_CHECK, HOST RANK "library 0 app%20libm.so%20/l/libm.so%20b2", "library",
     "same release"},
    {REPORT_CHECK, HOST RANK "message 0 any%20words", "unpinned", nullptr},
    {REPORT_CHECK, "host 0 lacks_pbspin=1", "unreachable", "install"},
};

START_TEST(one_odd_host_in_five_hundred)
{
    struct text output = {};
    for (size_t host = 500; host > 0; host--) {
        const struct words records = words_split(odd_hosts[host == 77 ? _i : 0].records, ";");
        for (size_t i = 0; i < records.count; i++)
            text_add(&output,
                     "[1,0]<stdout>:%c" REPORT_MARK "cut in t" REPORT_MARK
                     "n%zu %s ;</x>\r\nwo ;\n",
                     0, host, records.at[i]);
    }
    struct report report = {.kind = odd_hosts[_i].kind,
                            .hosts = observed_read(output, &(struct words){})};
    report_judge(&report);
    const char *page = report_as_page(&report, false).chars;
    ck_assert_uint_eq(report.hosts.count, 500);
    ck_assert_uint_lt(words_split(page, "\n").count, 16);
    ck_assert_uint_eq(report.faults.count, odd_hosts[_i].fault != nullptr);
    if (odd_hosts[_i].fault) {
        ck_assert_str_eq(report.faults.at[0].kind, odd_hosts[_i].fault);
        ck_assert_str_eq(fold_host_names(report.faults.at[0].hosts), "n77");
        ck_assert(!odd_hosts[_i].remedy ||
                  strstr(report.faults.at[0].remedy, odd_hosts[_i].remedy));
    } else {
        ck_assert(strstr(page, "n[1-") && strstr(page, "all is well"));
    }
}
END_TEST

void add_judge_tests(TCase *tests)
{
    ADD_TABLE(tests, host_names_fold, foldings);
    ADD_TABLE(tests, threads_short_of_cpus, crowds);
    ADD_TABLE(tests, one_odd_host_in_five_hundred, odd_hosts);
}
