#include "pin/place.h"

#include <limits.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/message.h"

static const char *stamp_of(const char *job)
{
    /* A job goes by its number as well as by its full id. */
    const char *number = job ? copy_of(job, strcspn(job, ".")) : "";
    return format("%08x", (unsigned)hash_of_string(format("%s %s", host_name(), number)));
}

const char *place_encode(struct place place, const char *job)
{
    return format("%s:%d:%d:%zu:%s", stamp_of(job), place.holder, place.open, place.threads,
                  set_format(place.cpus));
}

struct place place_decode(const char *word, const char *job)
{
    enum { STAMP, HOLDER, OPEN, THREADS, CPUS, FIELDS };
    const struct words field = words_split(word, ":");
    struct place place = {0};
    size_t holder = 0;
    if (field.count == FIELDS && equal(field.at[STAMP], stamp_of(job)) &&
        parse_number(field.at[HOLDER], INT_MAX, &holder) &&
        parse_number(field.at[THREADS], MAX_THREADS, &place.threads))
        place.cpus = set_parse(field.at[CPUS], NULL);
    place.open = place.cpus && equal(field.at[OPEN], "1");
    place.holder = (pid_t)holder;
    return place;
}
