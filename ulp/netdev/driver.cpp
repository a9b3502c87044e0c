// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Loading and unloading, and what the RDMA core and the network stack announce.
#include "netdev/adapter.hpp"
#include "netdev/lookup.hpp"
#include "netdev/operations.hpp"
#include "netdev/parameters.hpp"

namespace ipoib {
namespace {

// Undoes a registration, if that was made.
template <typename T, auto Undo>
using Registered = Owned<T, [](T* what) { Undo(what); }>;

// Its members are given up from the last to the first.
class Driver : Pinned {
public:
    Result<> init();

private:
    static int add_adapter(ib_device* device);
    static void remove_adapter(ib_device* device, void* adapter);
    static net_device* look_up(ib_device* device, u32 port, u16 pkey, const ib_gid* gid,
                               const sockaddr* address, void* adapter);
    static int note_bus_event(notifier_block* notifier, unsigned long event, void* card);
    static int note_device_event(notifier_block* notifier, unsigned long event, void* info);

    // Adapters whose cards are being reset.
    class Waiting : Pinned {
    public:
        ~Waiting() {
            while (Adapter* const adapter = adapters_.pop())
                destroy(adapter);
        }

        void add(Box<Adapter> adapter) {
            const auto alone = lock_.lock();
            adapters_.append(*adapter.leak());
        }

        Box<Adapter> take(const device* card) {
            const auto alone = lock_.lock();
            for (Adapter& adapter : adapters_) {
                if (adapter.is_on(card)) {
                    adapter.link.unlink();
                    return Box<Adapter>{&adapter};
                }
            }
            return {};
        }

    private:
        Mutex<Waiting> lock_{"ipoib_waiting"};
        List<Adapter, &Adapter::link> adapters_;  // owned
    };

    ib_sa_client sa_client_{};
    ib_client client_{};
    notifier_block bus_notifier_{.notifier_call = note_bus_event};
    notifier_block device_notifier_{.notifier_call = note_device_event};

    Workqueue control_queue_;
    Interrupts::Hotplug hotplug_;
    Owned<dentry, debugfs_remove> debug_directory_;
    Registered<ib_sa_client, ib_sa_unregister_client> with_sa_;
    Registered<notifier_block, unregister_netdevice_notifier> with_stack_;
    // Unregistering this waits for the destructor of every device that is on its way out.
    Registered<rtnl_link_ops, rtnl_link_unregister> with_netlink_;
    Waiting waiting_;
    Registered<notifier_block, pci_unregister_notifier> with_bus_;
    Registered<ib_client, ib_unregister_client> with_rdma_;
};

constinit Driver* driver = nullptr;

Result<> Driver::init() {
    control_queue_.reset(alloc_reclaim_workqueue("ipoib"));
    if (!control_queue_)
        return Error{-ENOMEM};
    TRY(hotplug_.init());
    debug_directory_.reset(debugfs_create_dir("ipoib", nullptr));

    ib_sa_register_client(&sa_client_);
    with_sa_.reset(&sa_client_);
    TRY(check(register_netdevice_notifier(&device_notifier_)));
    with_stack_.reset(&device_notifier_);
    TRY(check(rtnl_link_register(&link_operations)));
    with_netlink_.reset(&link_operations);
    TRY(check(pci_register_notifier(&bus_notifier_)));
    with_bus_.reset(&bus_notifier_);

    client_.name = "ipoib";
    client_.add = add_adapter;
    client_.remove = remove_adapter;
    client_.get_net_dev_by_params = look_up;
    TRY(check(ib_register_client(&client_)));
    with_rdma_.reset(&client_);
    return {};
}

int Driver::add_adapter(ib_device* device) {
    const auto add = [device]() -> Result<> {
        Box<Adapter> adapter = driver->waiting_.take(device->dev.parent);
        if (!adapter)
            adapter = TRY(make<Adapter>());
        TRY(adapter->init(*device,
                          {driver->sa_client_, *driver->control_queue_, driver->hotplug_}));
        ib_set_client_data(device, &driver->client_, adapter.leak());
        return {};
    };
    return add().code();
}

void Driver::remove_adapter(ib_device* /*device*/, void* adapter) {
    Box<Adapter> owned{static_cast<Adapter*>(adapter)};
    if (owned->await_card())
        driver->waiting_.add(ipoib::move(owned));
}

net_device* Driver::look_up(ib_device* device, u32 port, u16 pkey, const ib_gid* gid,
                            const sockaddr* address, void* adapter) {
    Family* const family = static_cast<Adapter*>(adapter)->family_of(*device, port);
    return family ? find_device(*family, Pkey{pkey}, gid, address) : nullptr;
}

int Driver::note_bus_event(notifier_block* /*notifier*/, unsigned long event, void* card) {
    if (event == BUS_NOTIFY_UNBOUND_DRIVER)
        driver->waiting_.take(static_cast<device*>(card)).reset();
    return NOTIFY_DONE;
}

// A move to another namespace is an unregistration and a registration.
int Driver::note_device_event(notifier_block* /*notifier*/, unsigned long event, void* info) {
    const net_device* const dev =
        netdev_notifier_info_to_dev(static_cast<netdev_notifier_info*>(info));
    Interface* const interface = Interface::behind(dev);
    if (!interface)
        return NOTIFY_DONE;

    if (event == NETDEV_REGISTER || event == NETDEV_CHANGENAME)
        interface->debug_files().create(driver->debug_directory_.get(), *dev,
                                        interface->controller());
    else if (event == NETDEV_UNREGISTER)
        interface->debug_files().remove();
    else if (event == NETDEV_CHANGE)
        interface->settings().tell_peers_of_new_address();
    return NOTIFY_DONE;
}

Result<> start_driver() {
    TRY(adjust_parameters());
    Box<Driver> made = TRY(make<Driver>());
    driver = made.get();
    TRY(made->init());
    made.leak();
    return {};
}

}  // namespace
}  // namespace ipoib

// At global scope, where a difference from the C prototypes is an error.
CALLED_FROM_C int ipoib_load() {
    return ipoib::start_driver().code();
}

CALLED_FROM_C void ipoib_unload() {
    ipoib::destroy(ipoib::driver);
}
