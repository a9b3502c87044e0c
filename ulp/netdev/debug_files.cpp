// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "netdev/debug_files.hpp"

namespace ipoib {
namespace {

const char* yes_or_no(bool fact) {
    return fact ? "yes" : "no";
}

void print_gid(seq_file* out, const Gid& gid) {
    for (u32 at = 0; at < sizeof(gid); at += 2)
        seq_printf(out, "%s%x", at ? ":" : "GID: ", gid.bytes[at] << 8 | gid.bytes[at + 1]);
}

void print_group(seq_file* out, const DestinationFacts& group) {
    seq_printf(out, "\n  created: %10ld\n  queuelen: %9u\n  complete: %9s\n  send_only: %8s\n\n",
               group.created, group.waiting, yes_or_no(group.has_route),
               yes_or_no(!group.listening));
}

void print_path(seq_file* out, const sa_path_rec* path) {
    seq_printf(out, "\n  complete: %6s\n", yes_or_no(path));
    if (path) {
        sa_path_rec record = *path;
        const int megabits = ib_rate_to_mbps(static_cast<ib_rate>(record.rate));
        seq_printf(out, "  DLID:     0x%04x\n  SL: %12d\n  rate: %8d.%d Gb/sec\n",
                   __builtin_bswap32(sa_path_get_dlid(&record)), record.sl, megabits / 1000,
                   megabits % 1000);
    }
    seq_printf(out, "\n");
}

// A link in another namespace may have the name already.
dentry* create_file(dentry* directory, const net_device& dev, const char* kind, text_file& file) {
    char name[IFNAMSIZ + sizeof("_path.4294967295")];
    snprintf(name, sizeof(name), "%s_%s", dev.name, kind);
    if (dentry* const taken = debugfs_lookup(name, directory); !IS_ERR_OR_NULL(taken)) {
        dput(taken);
        snprintf(name, sizeof(name), "%s_%s.%u", dev.name, kind, netdev_namespace_number(&dev));
    }
    return debugfs_create_text(name, directory, &file);
}

}  // namespace

template <bool Groups>
void DebugFiles::show(seq_file* out, text_file* file) {
    auto print = [out](const DestinationFacts& each) {
        if (each.gid.is_multicast() != Groups)
            return;
        print_gid(out, each.gid);
        if (Groups)
            print_group(out, each);
        else
            print_path(out, each.path);
    };
    owner_of(file, &File::raw).controller->describe(Callback<const DestinationFacts&>::to(print));
}

void DebugFiles::create(dentry* directory, const net_device& dev, Controller& controller) {
    remove();
    groups_ = {{show<true>}, &controller};
    paths_ = {{show<false>}, &controller};
    groups_.entry = create_file(directory, dev, "mcg", groups_.raw);
    paths_.entry = create_file(directory, dev, "path", paths_.raw);
}

void DebugFiles::remove() {
    debugfs_remove(exchange(groups_.entry, nullptr));
    debugfs_remove(exchange(paths_.entry, nullptr));
}

}  // namespace ipoib
