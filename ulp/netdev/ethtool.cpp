// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What ethtool calls.
#include "netdev/operations.hpp"
#include "netdev/self_test.hpp"
#include "netdev/statistics.hpp"
#include "netdev/tuning.hpp"

namespace ipoib {
namespace {

void get_driver_info(net_device* dev, ethtool_drvinfo* info) {
    const Interface& interface = Interface::of(dev);
    ib_device& device = interface.port().device();
    static_assert(sizeof(info->fw_version) >= IB_FW_VERSION_NAME_MAX);
    ib_get_device_fw_str(&device, info->fw_version);
    strscpy(info->driver, "ib_ipoib", sizeof(info->driver));
    strscpy(info->version, ipoib_config.version, sizeof(info->version));
    if (device.dev.parent)
        strscpy(info->bus_info, dev_name(device.dev.parent), sizeof(info->bus_info));
}

int get_link_settings(net_device* dev, ethtool_link_ksettings* settings) {
    auto& base = settings->base;
    base.speed = SPEED_UNKNOWN;
    base.duplex = DUPLEX_UNKNOWN;
    if (!netif_carrier_ok(dev))
        return 0;
    Result<u32> speed = Interface::of(dev).port().megabits_per_second();
    if (!speed)
        return speed.code();
    base.speed = speed.take();
    base.duplex = DUPLEX_FULL;
    base.port = PORT_OTHER;
    base.autoneg = AUTONEG_ENABLE;
    base.phy_address = 0xff;
    return 0;
}

// ethtool has only these fixed words; the log has plainer ones.
int get_link_obstacle(net_device* dev, ethtool_link_ext_state_info* info) {
    const auto tell = [info](ethtool_link_ext_state state, u32 detail = 0) {
        info->link_ext_state = state;
        info->__link_ext_substate = detail;
        return 0;
    };
    switch (Interface::of(dev).controller().find_obstacle()) {
    case Obstacle::PortDown:
        return tell(ETHTOOL_LINK_EXT_STATE_NO_CABLE);
    case Obstacle::NoSubnetManager:
    case Obstacle::JoinUnanswered:
        return tell(ETHTOOL_LINK_EXT_STATE_AUTONEG,
                    ETHTOOL_LINK_EXT_SUBSTATE_AN_NO_PARTNER_DETECTED);
    case Obstacle::JoinRefused:
        return tell(ETHTOOL_LINK_EXT_STATE_AUTONEG, ETHTOOL_LINK_EXT_SUBSTATE_AN_NO_HCD);
    case Obstacle::NoPkey:
    case Obstacle::NoGid:
        return tell(ETHTOOL_LINK_EXT_STATE_LINK_LOGICAL_MISMATCH);
    case Obstacle::QueuesFailed:
        return tell(ETHTOOL_LINK_EXT_STATE_LINK_TRAINING_FAILURE);
    default:
        return -ENODATA;
    }
}

void test_card(net_device* dev, ethtool_test* request, u64* results) {
    if (!run_self_tests(Interface::of(dev), results))
        request->flags |= ETH_TEST_FL_FAILED;
}

void visit_statistics(net_device* dev, auto visit) {
    for_each_statistic(Interface::of(dev), Callback<const Statistic&>::to(visit));
}

// A provider that receives by itself gives no view of what the card did.
int count_strings(net_device* dev, int set) {
    if (set == ETH_SS_TEST && !Interface::of(dev).accelerated())
        return static_cast<int>(Span{kSelfTests}.size());
    if (set != ETH_SS_STATS)
        return -EOPNOTSUPP;
    int count = 0;
    visit_statistics(dev, [&](const Statistic& /*statistic*/) { ++count; });
    return count;
}

void get_strings(net_device* dev, u32 set, u8* strings) {
    char* name = reinterpret_cast<char*>(strings);
    if (set == ETH_SS_TEST) {
        for (const char* const test : kSelfTests)
            strscpy(exchange(name, name + ETH_GSTRING_LEN), test, ETH_GSTRING_LEN);
        return;
    }
    visit_statistics(dev, [&](const Statistic& statistic) {
        if (!statistic.group)
            strscpy(name, statistic.name, ETH_GSTRING_LEN);
        else
            snprintf(name, ETH_GSTRING_LEN, "%s%u_%s", statistic.group, statistic.index,
                     statistic.name);
        name += ETH_GSTRING_LEN;
    });
}

void get_statistics(net_device* dev, ethtool_stats* /*header*/, u64* values) {
    visit_statistics(dev, [&](const Statistic& statistic) { *values++ = statistic.value; });
}

}  // namespace

constinit const ethtool_ops kEthtoolOperations = filled<ethtool_ops>([](ethtool_ops& it) {
    tuning::offer(it);
    it.get_drvinfo = get_driver_info;
    it.get_link = ethtool_op_get_link;
    it.get_link_ksettings = get_link_settings;
    it.get_ts_info = ethtool_op_get_ts_info;
    it.get_link_ext_state = get_link_obstacle;
    it.self_test = test_card;
    it.get_sset_count = count_strings;
    it.get_strings = get_strings;
    it.get_ethtool_stats = get_statistics;
});

}  // namespace ipoib
