# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""scripts/fabric, as a user runs it."""

import json
import os
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest

from tests.fabric.harness.paths import REPO
from tests.system.support.hosts import programs

FABRIC = REPO / "scripts/fabric"
TWO_HOSTS = ["--host", "a=stock", "--host", "b=stock:recv_queue_size=64,send_queue_size=512"]
RUN_SECONDS = 1200  # the first run may have to build QEMU

TOUR = r"""
record() { local name=$1; shift; "$@" > "$name.out" 2> "$name.err"; echo $? > "$name.status"; }
record streams on b 'echo out; echo err >&2; exit 7'
record signal on b 'kill -TERM $$'
record large on b 'seq 200000'
record binary on b 'cat binary'
record private on a 'echo changed > shared; cat shared'
echo late > late
record late on a 'cat late'
record other on b 'cat shared'
record parameters on b 'cat /sys/module/ib_ipoib/parameters/{recv,send}_queue_size'
record link on b 'ip -brief -4 address show ib0; cat /sys/class/net/ib0/{mode,mtu}'
record debugfs on a 'stat --file-system --format %T /sys/kernel/debug'
on a 'mkfifo /run/meeting'
on a 'cat /run/meeting' > meeting.out &
on a 'echo met > /run/meeting'
wait
on a 'while echo chatter; do sleep 0.1; done & echo $! > /run/chatter; iperf3 -s -D' > /dev/null
on a 'echo $$ > /run/victim; exec sleep 1000' &
on a 'until [ -s /run/victim ]; do sleep 0.1; done'
kill $!
record killed timeout 60 on a 'while kill -0 $(< /run/victim); do sleep 0.1; done'
on a yes | head -n 1 > pipe.out
record background on a 'kill -0 $(< /run/chatter) && pgrep -c iperf3'
on a 'ping -c 1 192.0.2.2' > /dev/null
record counters counters a
record unknown-host on c true
record unknown-fault fault port a sideways
record bad-loss fault loss 101
record absent-partitions fault partitions absent
record cable fault port b down
record carrier timeout 60 on b 'until grep 0 /sys/class/net/ib0/carrier; do sleep 0.1; done'
record manager fault sm stop
record opensm on a 'pgrep opensm'
exit 42
"""


class Run:
    def __init__(self, directory, script, arguments=TWO_HOSTS):
        self.directory = directory
        self._mark = str(uuid.uuid4())
        (directory / "script").write_text(script)
        self.process = subprocess.Popen(
            [FABRIC, "run", *arguments, "script"],
            cwd=directory,
            env={**os.environ, "FABRIC_TEST_MARK": self._mark, "TMPDIR": str(directory)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self):
        try:
            self.stdout, self.stderr = self.process.communicate(timeout=RUN_SECONDS)
        finally:
            self.process.kill()
        self.status = self.process.returncode
        return self

    def record(self, name):
        status, out, err = (self.read(f"{name}.{part}") for part in ("status", "out", "err"))
        return int(status), out, err

    def read(self, name):
        return (self.directory / name).read_text()

    def processes(self):
        command = ["grep", "-lsaF", self._mark, *Path("/proc").glob("[0-9]*/environ")]
        return subprocess.run(command, capture_output=True, text=True).stdout.split()

    def survivors(self):
        deadline = time.monotonic() + 30
        while self.processes() and time.monotonic() < deadline:
            time.sleep(0.1)
        return self.processes()


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tour")
    (directory / "binary").write_bytes(bytes(range(256)))
    (directory / "shared").write_text("original\n")
    run = Run(directory, TOUR, ["--pcap", "wire.pcap", "--cpus", "3", *TWO_HOSTS]).finish()
    print(run.stderr)
    return run


def test_the_scripts_status_is_the_runs(tour):
    assert tour.status == 42


def test_on_relays_both_streams_and_the_status(tour):
    assert tour.record("streams") == (7, "out\n", "err\n")
    assert tour.record("signal")[0] == 128 + signal.SIGTERM


def test_on_relays_output_unchanged(tour):
    assert tour.read("large.out").split() == [str(number + 1) for number in range(200000)]
    assert (tour.directory / "binary.out").read_bytes() == bytes(range(256))


def test_commands_run_at_once(tour):
    assert tour.read("meeting.out") == "met\n"


def test_background_processes_outlive_their_command(tour):
    assert tour.record("background") == (0, "1\n", "")


def test_a_command_ends_with_its_caller_or_its_reader(tour):
    assert tour.record("killed")[0] == 0
    assert tour.read("pipe.out") == "y\n"


def test_a_guest_sees_a_file_made_after_it_booted(tour):
    assert tour.read("late.out") == "late\n"


def test_a_guests_writes_are_private(tour):
    assert tour.read("private.out") == "changed\n"
    assert tour.read("other.out") == tour.read("shared") == "original\n"


def test_hosts_start_as_described(tour):
    assert tour.read("parameters.out").split() == ["64", "512"]
    assert tour.read("link.out").split() == ["ib0", "UP", "192.0.2.2/24", "datagram", "2044"]
    assert tour.read("debugfs.out") == "debugfs\n"


def test_counters_prints_json(tour):
    totals = json.loads(tour.read("counters.out"))
    assert len(totals["instructions"]) == 3 and min(totals["instructions"]) > 0
    assert len(totals["interrupts"]) > 3 and sum(totals["interrupts"]) > 0
    assert min(totals[name] for name in ("doorbells", "tx_packets", "rx_packets")) > 0
    assert totals["lso_sends"] == totals["rx_no_buffer"] == 0


def test_faults_take_effect(tour):
    assert tour.record("cable")[0] == tour.record("carrier")[0] == 0
    assert tour.record("manager")[0] == 0
    assert tour.record("opensm") == (1, "", "")


@pytest.mark.parametrize(
    "name, message",
    [
        ("unknown-host", "no host is named 'c'"),
        ("unknown-fault", "invalid choice: 'sideways'"),
        ("bad-loss", "from 0 to 100"),
        ("absent-partitions", "absent: No such file"),
    ],
)
def test_a_bad_command_in_a_script_is_refused(tour, name, message):
    status, _, errors = tour.record(name)
    assert status != 0 and message in errors


def test_tshark_decodes_the_capture(tour):
    fields = ["-T", "fields", "-e", "ip.src", "-e", "icmp.type", "-e", "infiniband.deth.q_key"]
    command = ["tshark", "-r", tour.directory / "wire.pcap", "-Y", "icmp", *fields]
    rows = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    assert [(source, kind, int(key, 16)) for source, kind, key in rows] == [
        ("192.0.2.1", "8", 0x0B1B),
        ("192.0.2.2", "0", 0x0B1B),
    ]


def test_a_finished_run_leaves_nothing(tour):
    assert tour.survivors() == []
    assert list(tour.directory.glob("fabric-*")) == []


@pytest.mark.parametrize(
    "number",
    [
        signal.SIGKILL,
        pytest.param(signal.SIGTERM, marks=pytest.mark.slow),
        pytest.param(signal.SIGINT, marks=pytest.mark.slow),
    ],
    ids=lambda number: number.name,
)
def test_a_signal_leaves_no_process(tmp_path, number):
    run = Run(tmp_path, "sleep 1000 & on a 'echo started; sleep 1000'")
    assert run.process.stdout.readline() == "started\n"
    assert len(run.processes()) > 5
    run.process.send_signal(number)
    assert run.finish().status != 0
    assert run.survivors() == []


def test_a_kernel_warning_fails_a_script_that_succeeds(tmp_path):
    script = "on b 'echo \"<4>WARNING: CPU: 0 PID: 1 at staged.c:1\" > /dev/kmsg' && echo done"
    run = Run(tmp_path, script).finish()
    assert (run.status, run.stdout) == (1, "done\n")
    assert "b's kernel reported" in run.stderr and "staged.c:1" in run.stderr


@pytest.mark.slow
def test_a_crash_ends_the_script(tmp_path):
    run = Run(tmp_path, "on b 'echo c > /proc/sysrq-trigger'; sleep 10000").finish()
    assert run.status == 1 and "Kernel panic" in run.stderr


def test_an_objection_ends_the_script(tmp_path):
    # Longer than the port's MTU, as a datagram must never be.
    script = f"on b '{programs()}/udsend 1 2 3 0 {'00' * 5000}'; sleep 10000"
    run = Run(tmp_path, script).finish()
    assert run.status == 1 and "objection: " in run.stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--host", "a=stock"], "1 hosts: there can be 2 to 4"),
        ([f"--host={name}=stock" for name in "abcde"], "5 hosts: there can be 2 to 4"),
        (["--host", "a=stock", "--host", "a=stock"], "the same name"),
        (["--host", "c=mine", *TWO_HOSTS], "unknown driver 'mine'"),
        (["--host", "c=ours:rca", *TWO_HOSTS], "NAME=DRIVER[:PARAM=VALUE,...]"),
        (["--kernel", "5.4", *TWO_HOSTS], "invalid choice: '5.4'"),
        (["--hca", "hfi1", "--ports", "2", *TWO_HOSTS], "2 ports"),
        (["--hca", "hfi1", "--no-srq", *TWO_HOSTS], "always has shared receive queues"),
        (["--cpus", "0", *TWO_HOSTS], "0 CPUs"),
        (["--ports", "3", *TWO_HOSTS], "3 ports"),
        (["--partitions", "absent", *TWO_HOSTS], "there is no file absent"),
        (["--pcap", "absent/wire.pcap", *TWO_HOSTS], "absent/wire.pcap"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_refused(tmp_path, arguments, message):
    run = Run(tmp_path, "echo ran", arguments).finish()
    assert run.status != 0 and run.stdout == ""
    assert message in run.stderr and "Traceback" not in run.stderr


@pytest.mark.parametrize("name", ["6.12", "6.1", "debug"])
def test_kernel_prints_matching_headers_and_source(name):
    lines = subprocess.check_output([FABRIC, "kernel", name], text=True).splitlines()
    (kdir_name, kdir), (source_name, source) = (line.split("=", 1) for line in lines)
    assert (kdir_name, source_name) == ("KDIR", "KSRC")
    version = subprocess.check_output(["make", "-sC", source, "kernelversion"], text=True).strip()
    assert f" {version} Kernel Configuration" in Path(kdir, ".config").read_text()
