// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The files in /sys/class/net/NAME. They exist before the link is announced.
#include "netdev/family.hpp"
#include "netdev/operations.hpp"

namespace ipoib {
namespace {

// The files outlast the parts of the interface, which go a grace period after the device dies.
template <int (*Show)(const Interface&, char*)>
ssize_t show(device* owner, device_attribute* /*file*/, char* text) {
    const RcuReadGuard rcu;
    const net_device* const dev = to_net_dev(owner);
    return netdev_is_alive(dev) ? Show(Interface::of(dev), text) : -ENODEV;
}

template <Result<> (*Store)(Interface&, const char*)>
ssize_t store(device* owner, device_attribute* /*file*/, const char* text, size_t length) {
    // Unregistering holds RTNL while it waits for this write.
    if (!rtnl_trylock())
        return restart_syscall();
    const net_device* const dev = to_net_dev(owner);
    const int code = netdev_is_alive(dev) ? Store(Interface::of(dev), text).code() : -ENODEV;
    rtnl_unlock();
    if (code == -EINPROGRESS)
        return restart_syscall();
    return code ? code : static_cast<ssize_t>(length);
}

// Decimal, hexadecimal after 0x or octal after 0, with any white space around it.
Result<u32> parse_number(const char* text) {
    char copy[32];
    u32 number = 0;
    if (strscpy(copy, text, sizeof(copy)) < 0 || kstrtouint(strim(copy), 0, &number))
        return Error{-EINVAL};
    return number;
}

Result<Pkey> parse_pkey(const Interface& interface, const char* text) {
    if (!capable(CAP_NET_ADMIN))
        return Error{-EPERM};
    Result<u32> parsed = parse_number(text);
    const u32 number = parsed.take();
    if (!parsed || number > 0xffff)
        return Error{refuse(&interface.dev(), nullptr,
                            "a P_Key is a number up to 0xffff; hexadecimal needs its 0x")};
    return Pkey{u16(number)};
}

int show_pkey(const Interface& interface, char* text) {
    return sysfs_emit(text, "0x%04x\n", interface.pkey().value);
}

int show_parent(const Interface& interface, char* text) {
    return sysfs_emit(text, "%s\n", interface.parent()->name);
}

int show_mode(const Interface& interface, char* text) {
    return sysfs_emit(text, "%s\n", interface.is_connected() ? "connected" : "datagram");
}

Result<> store_mode(Interface& interface, const char* text) {
    const bool connected = sysfs_streq(text, "connected");
    if (!connected && !sysfs_streq(text, "datagram"))
        return Error{
            refuse(&interface.dev(), nullptr, "the mode is neither datagram nor connected")};
    return interface.set_mode(connected, nullptr);
}

int show_umcast(const Interface& interface, char* text) {
    return sysfs_emit(text, "%d\n", interface.controller().directory().user_multicast());
}

// As on stock, anything but a positive number clears it.
Result<> store_umcast(Interface& interface, const char* text) {
    interface.controller().directory().set_user_multicast(parse_number(text).take());
    return {};
}

Result<> create_child(Interface& parent, const char* text) {
    const Pkey pkey = TRY(parse_pkey(parent, text));
    if (!pkey.valid())
        return Error{refuse(&parent.dev(), nullptr, "0 and 0x8000 are not P_Keys")};
    return parent.family().create_child(pkey);
}

Result<> delete_child(Interface& parent, const char* text) {
    return parent.family().delete_child(TRY(parse_pkey(parent, text)));
}

consteval device_attribute file(const char* name, u16 mode, decltype(device_attribute::show) read,
                                decltype(device_attribute::store) write = nullptr) {
    device_attribute it{};
    it.attr.name = name;
    it.attr.mode = mode;
    it.show = read;
    it.store = write;
    return it;
}

constinit device_attribute pkey_file = file("pkey", 0444, show<show_pkey>);
constinit device_attribute mode_file = file("mode", 0644, show<show_mode>, store<store_mode>);
constinit device_attribute umcast_file =
    file("umcast", 0644, show<show_umcast>, store<store_umcast>);
constinit device_attribute parent_file = file("parent", 0444, show<show_parent>);
constinit device_attribute create_file = file("create_child", 0200, nullptr, store<create_child>);
constinit device_attribute delete_file = file("delete_child", 0200, nullptr, store<delete_child>);

constinit attribute* port_files[] = {&pkey_file.attr,   &mode_file.attr,   &umcast_file.attr,
                                     &create_file.attr, &delete_file.attr, nullptr};
constinit attribute* child_files[] = {&pkey_file.attr, &mode_file.attr, &umcast_file.attr,
                                      &parent_file.attr, nullptr};

constinit const attribute_group kPortGroup{.attrs = port_files};
constinit const attribute_group kChildGroup{.attrs = child_files};

}  // namespace

const attribute_group* sysfs_files_of(Origin::Kind kind) {
    if (kind == Origin::Kind::Netlink)
        return nullptr;
    return kind == Origin::Kind::Port ? &kPortGroup : &kChildGroup;
}

}  // namespace ipoib
