#include "mpi/network.h"

#include "base/changes.h"

/* "mlx5_0:1,mlx5_1", or with "^" in front all but those. NCCL takes prefixes, unless "=" leads. */
static bool is_allowed_by(const char *variable, const struct device *nic)
{
    const char *list = getenv(variable);
    if (!list || !*list || equal(list, "all"))
        return true;
    const bool negated = *list == '^';
    const bool exact =
        list[negated] == '=' || starts_with(variable, "UCX_") || starts_with(variable, "FI_CXI_");
    const struct words words = words_split(list, "^=, ");
    for (size_t i = 0; i < words.count; i++) {
        const size_t length = strcspn(words.at[i], ":");
        const char *port = words.at[i] + length;
        if (strncmp(nic->name, words.at[i], length) == 0 && !(exact && nic->name[length]) &&
            (!*port || strtoul(port + 1, nullptr, 10) == nic->port))
            return !negated;
    }
    return negated;
}

struct devices network_allowed(struct devices nics)
{
    struct devices allowed = {};
    for (const struct device *nic = nics.at; nic < nics.at + nics.count; nic++)
        if (nic->kind == NIC_SLINGSHOT
                ? is_allowed_by("FI_CXI_DEVICE_NAME", nic) && !getenv("MPICH_OFI_NIC_MAPPING")
                : is_allowed_by("UCX_NET_DEVICES", nic) && is_allowed_by("NCCL_IB_HCA", nic) &&
                      is_allowed_by("FI_VERBS_DEVICE_NAME", nic))
            devices_add(&allowed, *nic);
    return allowed;
}

/* "0:0,1;1:2,3" gives each adapter's local ranks. */
static const char *cray_mapping(struct devices nics, const struct numbers *chosen, size_t ranks)
{
    struct words entries = {};
    for (size_t nic = 0; nic < nics.count; nic++) {
        struct numbers users = {};
        for (size_t rank = 0; rank < ranks; rank++)
            if (chosen[rank].at[0] == nic)
                numbers_add(&users, rank);
        if (users.count > 0)
            words_add(&entries, format("%zu:%s", nic, numbers_format(users)));
    }
    return words_join(entries, ";");
}

const char *network_settings(struct devices nics, const struct numbers *chosen, size_t rank,
                             size_t ranks)
{
    struct words names = {};
    struct words ports = {};
    for (size_t i = 0; i < chosen[rank].count; i++) {
        const struct device *nic = &nics.at[chosen[rank].at[i]];
        words_add(&names, nic->name);
        words_add(&ports, format("%s:%u", nic->name, nic->port));
    }
    const char *list = words_join(ports, ",");
    if (nics.at->kind != NIC_SLINGSHOT)
        return format("UCX_NET_DEVICES=%s NCCL_IB_HCA==%s FI_VERBS_DEVICE_NAME=%s", list, list,
                      nics.at[chosen[rank].at[0]].name);
    /* Cray MPICH counts the adapters that libfabric shows it, so only one of the two can choose. */
    if (ranks > 0 && variable_among("CRAY_MPICH_*"))
        return format("MPICH_OFI_NIC_POLICY=USER MPICH_OFI_NIC_MAPPING=%s",
                      cray_mapping(nics, chosen, ranks));
    return format("FI_CXI_DEVICE_NAME=%s", words_join(names, ","));
}

const char *network_selection(size_t rank)
{
    const struct words entries = words_split(getenv("MPICH_OFI_NIC_MAPPING"), ";");
    for (size_t i = 0; i < entries.count; i++) {
        const char *colon = strchr(entries.at[i], ':');
        hwloc_const_bitmap_t users = colon ? set_parse(colon + 1, nullptr) : nullptr;
        if (users && hwloc_bitmap_isset(users, (unsigned)rank))
            return format("cxi%lu", strtoul(entries.at[i], nullptr, 10));
    }
    struct words names = words_split(getenv("UCX_NET_DEVICES"), ",");
    for (size_t i = 0; i < names.count; i++)
        names.at[i] = copy_of(names.at[i], strcspn(names.at[i], ":"));
    return names.count ? words_join(names, ",") : getenv("FI_CXI_DEVICE_NAME");
}
