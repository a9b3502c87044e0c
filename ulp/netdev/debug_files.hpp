// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An interface's lists of groups and paths in debugfs, laid out as stock's.
#pragma once

#include "fabric/controller.hpp"

namespace ipoib {

// Under RTNL. As usual with debugfs, a file that cannot be made is simply missing.
class DebugFiles : Pinned {
public:
    // The rest is borrowed until remove().
    void create(dentry* directory, const net_device& dev, Controller& controller);
    // Waits for readers.
    void remove();

private:
    template <bool Groups>
    static void show(seq_file* out, text_file* file);

    struct File {
        text_file raw;
        Controller* controller = nullptr;
        dentry* entry = nullptr;
    };

    File groups_{};
    File paths_{};
};

}  // namespace ipoib
