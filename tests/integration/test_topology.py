"""Machines that people own, as made-up sysfs trees."""

import pytest
from harness import BUILD, linux_only, output

pytestmark = linux_only("makes up a sysfs")

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
CPUS = "sys/devices/system/cpu"
NOT_REPORTED = "the system does not report it"


def mask(cpus):
    return ",".join(f"{sum(1 << cpu for cpu in cpus):064x}"[at:][:8] for at in range(0, 64, 8))


class Machine:
    def __init__(self, root):
        self.root = root
        self.count = 0
        self.put("proc/cpuinfo", "")

    def put(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(f"{text}\n")

    def cache(self, cpus, level, size):
        files = {"level": level, "size": f"{size // KIB}K", "shared_cpu_map": mask(cpus)}
        files.update(type="Data" if level == 1 else "Unified", coherency_line_size=64)
        for cpu in cpus:
            for name, text in files.items():
                self.put(f"{CPUS}/cpu{cpu}/cache/index{level - 1}/{name}", text)

    def package(self, cores, threads=1, l1=32 * KIB, l2=MIB):
        """Returns its CPUs."""
        cpus = range(self.count, self.count + cores * threads)
        for cpu in cpus:
            siblings = range(cpu - cpu % threads, cpu - cpu % threads + threads)
            files = {"core_id": siblings[0], "physical_package_id": cpus[0]}
            files.update(core_cpus=mask(siblings), package_cpus=mask(cpus))
            for name, text in files.items():
                self.put(f"{CPUS}/cpu{cpu}/topology/{name}", text)
            self.cache(siblings, 1, l1)
            self.cache(siblings, 2, l2)
        self.count = cpus[-1] + 1
        self.put(f"{CPUS}/online", f"0-{cpus[-1]}")
        return cpus

    def claim(self, name, values):
        for cpu, value in enumerate(values):
            if value:
                self.put(f"{CPUS}/cpu{cpu}/{name}", value)

    def clocks(self, *mhz):
        self.claim("cpufreq/cpuinfo_max_freq", [each * 1000 for each in mhz])

    def node(self, number, cpus, size):
        directory = f"sys/devices/system/node/node{number}"
        self.put(f"{directory}/cpumap", mask(cpus))
        self.put(f"{directory}/meminfo", f"Node {number} MemTotal: {size // KIB} kB")

    def expect(self, **facts):
        """Each key has __ for its dots, and cpu1 for cpu:1."""
        text = output(BUILD / "tests/describe-topology", env={"HWLOC_FSROOT": str(self.root)})
        said = dict(line.split(" ", 1) for line in text.splitlines())
        said = {key.replace(".", "__").replace(":", ""): value for key, value in said.items()}
        assert {key: said.get(key) for key in facts} == {k: str(v) for k, v in facts.items()}


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize(
    "threads, mhz, most",
    [
        (1, [5352, 5352, 6482, 5352, 5517, 5352, 6001, 5352], 6.482),
        (1, [3000, 0], 3),
        (2, [3000, 3100], 3.1),
        (1, range(4000, 4240, 10), 4.23),
    ],
)
def test_claimed_clocks_make_no_kinds(machine, threads, mhz, most):
    machine.package(len(mhz) // threads, threads)
    machine.clocks(*mhz)
    machine.expect(cpu__kinds__count=1, cpu__cores__count=len(mhz) // threads, cpu__clock__max=most)


def test_claimed_capacities_make_no_kinds(machine):
    machine.package(4)
    machine.claim("cpu_capacity", [1024, 870, 870, 990])
    machine.expect(cpu__kinds__count=1, cpu__cores__count=4)


@pytest.mark.parametrize("source", ["midr", "cpuinfo"])
def test_arm_designs_with_equal_caches_are_kinds(machine, source):
    machine.package(6)
    parts = [0xD05] * 4 + [0xD0B] * 2
    machine.claim("cpu_capacity", [400] * 4 + [1024, 1000])
    if source == "midr":
        ids = [f"0x{0x410F0000 | part << 4 | cpu:016x}" for cpu, part in enumerate(parts)]
        machine.claim("regs/identification/midr_el1", ids)
    else:
        lines = (f"processor\t: {cpu}\nCPU part\t: {part:#x}\n" for cpu, part in enumerate(parts))
        machine.put("proc/cpuinfo", "\n".join(lines))
    machine.expect(cpu__kinds__count=2, cpu__cores__count=2, cpu1__cores__count=4)


def test_private_caches_make_kinds(machine):
    machine.package(4, l2=256 * KIB)
    machine.package(2, l2=MIB)
    machine.expect(cpu__cores__count=2, cpu__l2__size=MIB, cpu1__l2__size=256 * KIB)


def test_an_intel_hybrid_names_its_cores_even_if_the_slow_ones_claim_more(machine):
    machine.package(6)
    machine.clocks(2000, 2100, 3000, 3000, 3000, 3000)
    machine.put("sys/devices/cpu_core/cpus", "0,1")
    machine.put("sys/devices/cpu_atom/cpus", "2-5")
    machine.expect(cpu__core_type="IntelCore", cpu__cores__count=2, cpu1__core_type="IntelAtom")


@pytest.mark.parametrize("sizes", [(96, 32), (32, 96)])
def test_of_two_last_caches_the_smaller_counts(machine, sizes):
    cpus = machine.package(8)
    machine.cache(cpus[:4], 3, sizes[0] * MIB)
    machine.cache(cpus[4:], 3, sizes[1] * MIB)
    machine.expect(cpu__kinds__count=1, cpu__l3__size=32 * MIB, cpu__l3__shared_by=4)


@pytest.mark.parametrize("cores_beside_memory", [2, 0])
def test_mem_is_a_node_with_memory(machine, cores_beside_memory):
    cpus = machine.package(4)
    machine.node(0, cpus[cores_beside_memory:], 0)
    machine.node(1, cpus[:cores_beside_memory], 8 * GIB)
    machine.expect(mem__node__size=8 * GIB, mem__cores__count=cores_beside_memory or 4)


def test_nodes_past_the_limit_have_a_reason(machine):
    for number in range(24):
        machine.node(number, machine.package(1), GIB)
    reason = "only the first 16 memory nodes are measured"
    machine.expect(mem__nodes__count=24, mem15__node__size=GIB, mem16=reason, mem23=reason)


def test_a_package_with_none_of_our_cpus_does_not_count(machine):
    for number in range(2):
        machine.node(number, machine.package(2), GIB)
    machine.put("proc/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw 0 0")
    machine.put("proc/self/cpuset", "/job")
    machine.put("sys/fs/cgroup/cgroup.controllers", "cpuset")
    machine.put("sys/fs/cgroup/job/cpuset.cpus.effective", "0-1")
    machine.put("sys/fs/cgroup/job/cpuset.mems.effective", "0-1")
    machine.expect(cpu__cores__count=2, cpu__packages__count=1, mem__nodes__count=2)


def test_what_the_system_does_not_report_has_a_reason(machine):
    machine.put(f"{CPUS}/online", "0-1")
    machine.expect(cpu__cores__count=NOT_REPORTED, cpu__l1d__size=NOT_REPORTED)
