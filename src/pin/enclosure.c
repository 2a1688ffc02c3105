#include "pin/enclosure.h"

#include "base/fields.h"
#include "base/message.h"

static const struct field fields[] = {FIELD(struct enclosure, cpus),
                                      FIELD(struct enclosure, kind),
                                      FIELD(struct enclosure, holder),
                                      FIELD(struct enclosure, threads),
                                      FIELD(struct enclosure, by_site),
                                      FIELD(struct enclosure, stamp),
                                      {}};

static unsigned stamp_of(const char *job)
{
    /* A job goes by its number as well as by its full id. */
    const char *number = job ? copy_of(job, strcspn(job, ".")) : "";
    return (unsigned)hash_of_string(format("%s %s", host_name(), number));
}

const char *enclosure_encode(struct enclosure enclosure, const char *job)
{
    enclosure.stamp = stamp_of(job);
    return fields_encode(fields, &enclosure);
}

struct enclosure enclosure_decode(const char *word, const char *job)
{
    struct enclosure enclosure = {};
    const bool holds =
        fields_decode(fields, &enclosure, duplicate(word)) && enclosure.stamp == stamp_of(job);
    return holds ? enclosure : (struct enclosure){};
}
