/* --check's judgement, on more hosts than any test could start. */
#include "report/check.h"
#include "report/probe.h"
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

static const struct {
    const char *claims;
    size_t met;
} claim_lists[] = {
    {"0 1 2", 3}, {"0 0 1", 2}, {"0-1 0", 2}, {"0-2 0-1 0", 3}, {"0-1 0-1 0-1 0-7", 3},
};

START_TEST(claims_on_cores)
{
    const struct words lists = words_split(claim_lists[_i].claims, " ");
    struct claims claims = {0};
    for (size_t i = 0; i < lists.count; i++)
        claims_add(&claims, set_parse(lists.at[i], NULL));
    ck_assert_uint_eq(claims_met(claims), claim_lists[_i].met);
}
END_TEST

/* Host 77's lines, and the fault that they show. */
static const char *const odd_hosts[][2] = {
    {"rank 0 76 500 0-1 0 1 0-3;host 9999999 1 1 0;library app libm.so /l/libm.so a1", NULL},
    {"rank 0 76 500 4-5 2 1 0-3", "outside"},
    {"rank 0 76 500 0-1 0 2 0-3", "oversubscribed"},
    {"rank 0 76 500 0-1 0 1 0-3;host 64 1 1 0", "memlock"},
    {"rank 0 76 500 0-1 0 1 0-3;host 9999999 1 0 0", "rdma"},
    {"rank 0 76 500 0-1 0 1 0-3;library app libm.so /l/libm.so b2", "library"},
    {"unreachable", "unreachable"},
};

START_TEST(one_odd_host_in_five_hundred)
{
    struct text output = {0};
    for (size_t host = 500; host > 0; host--) {
        const struct words lines = words_split(odd_hosts[host == 77 ? _i : 0][0], ";");
        for (size_t i = 0; i < lines.count; i++)
            text_add(&output,
                     "[1,0]<stdout>:" REPORT_MARK "cut in t" REPORT_MARK "n%zu %s .\r\nwo .\n",
                     host, lines.at[i]);
    }
    const struct judgement judgement = judge_output(output.chars, 0);
    const char *page = judgement_as_page(&judgement).chars;
    ck_assert_uint_eq(judgement.host_count, 500);
    ck_assert_uint_lt(words_split(page, "\n").count, 12);
    ck_assert_uint_eq(judgement.faults.count, odd_hosts[_i][1] != NULL);
    if (odd_hosts[_i][1]) {
        ck_assert_str_eq(judgement.faults.at[0].kind, odd_hosts[_i][1]);
        ck_assert_str_eq(fold_host_names(judgement.faults.at[0].hosts), "n77");
    } else {
        ck_assert(starts_with(page, "n[1-500]\n"));
    }
}
END_TEST

void add_judge_tests(TCase *tests)
{
    ADD_TABLE(tests, host_names_fold, foldings);
    ADD_TABLE(tests, claims_on_cores, claim_lists);
    ADD_TABLE(tests, one_odd_host_in_five_hundred, odd_hosts);
}
