"""An sshd with a key of its own on each of many loopback addresses, and a stopwatch for whole processes."""

import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
FLEET = str(ROOT / ".venv-fleet" / "bin" / "fleet")
OTHER_TOOLS = ROOT / ".venv-peers" / "bin"
HERMES = Path(os.environ.get("FLEET_TEST_HERMES") or OTHER_TOOLS.parent, "bin", "hermes")
SLOW_PORT, SILENT_PORT = 2022, 2023
MOST_SERVERS = 1000  # a larger inventory is timed without logins
HOSTNAME = socket.gethostname()


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str
    cpu_seconds: float  # with the children that it waited for, and so without masters and sshd
    others_cpu_seconds: float  # of the rest of the machine meanwhile


def address(number: int) -> str:
    return f"127.1.{number // 250}.{number % 250 + 1}"


def make_key(path: Path) -> None:
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)


class Rig:
    def __enter__(self) -> "Rig":
        if [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl", "docker"))]:
            sys.exit("Start this with benchmarks/run, which gives it a network namespace of its own.")
        self.folder = folder = Path(tempfile.mkdtemp(prefix="fleet-bench-", dir="/tmp"))
        folder.chmod(0o755)
        for name in ("account", "home", "bin"):
            (folder / name).mkdir()
        os.chown(folder / "account", 54321, 54321)
        (folder / "passwd").write_text(
            Path("/etc/passwd").read_text() + f"bench:*:54321:54321::{folder}/account:/bin/bash\n"
        )
        subprocess.run(["mount", "--bind", folder / "passwd", "/etc/passwd"], check=True)
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        make_key(folder / "key")
        (folder / "sshd_config").write_text(
            f"AuthorizedKeysFile {folder}/key.pub\nStrictModes no\nPidFile none\nLogLevel QUIET\n"
            "Subsystem sftp /usr/lib/openssh/sftp-server\n"  # as Debian ships it
        )
        os.makedirs("/run/sshd", exist_ok=True)
        self._links = subprocess.Popen([sys.executable, "-m", "benchmarks.links"])
        self._hosts: list[subprocess.Popen[bytes]] = []
        self.inventory, self.ssh_config, self.hermes = (
            folder / "inventory.toml",
            folder / "ssh_config",
            folder / "hermes",
        )
        self.env = {
            "PATH": f"{folder}/bin:/usr/bin:/bin",
            "HOME": str(folder / "home"),
            "LANG": "C.UTF-8",
            "HERMES_HOME": str(self.hermes),
            "FLEET_INVENTORY": str(self.inventory),
            "FLEET_SSH_CONFIG": str(self.ssh_config),
            "FLEET_SOCKET_DIR": str(folder / "s"),
        }
        return self

    def __exit__(self, *error: object) -> None:
        self.close_masters()
        for server in (self._links, *self._hosts):
            server.terminate()
        subprocess.run(["umount", "/etc/passwd"], check=False)
        shutil.rmtree(self.folder)

    def describe(self) -> str:
        ssh = subprocess.run(["ssh", "-V"], capture_output=True, text=True, check=True).stderr.split()[0]
        python = self.time(Path(FLEET).with_name("python"), "-V").output.strip()
        return f"{os.cpu_count()} cores, {platform.machine()}, {python}, {ssh}"

    def close_masters(self) -> None:
        for path in filter(Path.is_socket, list(self.folder.glob("[sp]/*"))):
            subprocess.run(
                ["ssh", "-F", os.devnull, "-S", path, "-O", "exit", "master"],
                capture_output=True,
                check=False,
            )

    def _serve(self, count: int) -> None:
        for number in range(len(self._hosts), count):
            make_key(key := self.folder / f"host-{number}")
            options = ("-f", self.folder / "sshd_config", "-h", key, "-o", f"ListenAddress={address(number)}")
            self._hosts.append(subprocess.Popen(["/usr/sbin/sshd", "-D", *options]))
        known = (
            f"{address(n)},[{address(n)}]:{SLOW_PORT} " + (self.folder / f"host-{n}.pub").read_text()
            for n in range(count)
        )
        (self.folder / "known_hosts").write_text("".join(known))
        time.sleep(1)

    def declare(
        self,
        count: int,
        aliases: bool = False,
        quick_kex: bool = False,
        port: Callable[[int], int] = lambda number: 22,
    ) -> None:
        """Start afresh with `count` hosts: each with its own table, or each an alias in the ssh config."""
        self.close_masters()
        self._serve(min(count, MOST_SERVERS))
        for path in (self.hermes, self.folder / "s", self.folder / "p"):
            shutil.rmtree(path, ignore_errors=True)
        (self.folder / "p").mkdir()
        self.hermes.mkdir()
        (self.hermes / "config.yaml").write_text("model: {default: some/model, provider: openrouter}\n")
        (self.hermes / ".env").write_text("OPENROUTER_API_KEY=not-a-key\n")
        tables, blocks = [], []
        for n in range(count):
            tables.append(f'[hosts.h{n}]\ngroups = ["rack{n % 7}"]\nnotes = "Host number {n}."\n')
            if aliases:
                blocks.append(f"Host h{n}\n HostName {address(n)}\n User bench\n Port {port(n)}\n")
            else:
                tables.append(f'address = "{address(n)}"\nuser = "bench"\nport = {port(n)}\n')
        self.inventory.write_text("".join(tables))
        common = (
            f"Host *\n IdentityFile {self.folder}/key\n UserKnownHostsFile {self.folder}/known_hosts\n "
            "BatchMode yes\n"
        )
        self.ssh_config.write_text(
            "".join(blocks) + common + " KexAlgorithms curve25519-sha256\n" * quick_kex
        )

    def time(self, *command: object, env: dict[str, str] | None = None, code: int = 0) -> Timing:
        with tempfile.TemporaryFile("w+") as output:
            busy, start = _busy_seconds(), time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self.env | (env or {}),
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds, busy = time.perf_counter() - start, _busy_seconds() - busy
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            text = output.read()
        if process.returncode != code:
            sys.exit(f"{command[:3]} exited with {process.returncode}:\n{text[-2000:]}")
        own = usage.ru_utime + usage.ru_stime
        return Timing(seconds, usage.ru_maxrss / 1024, text, own, busy - own)


def _busy_seconds() -> float:
    """Of all cores together, since the machine started."""
    user, nice, system, _idle, _waiting, *interrupts = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + sum(interrupts)) / os.sysconf("SC_CLK_TCK")


def verified(timing: Timing, text: str, count: int) -> Timing:
    if (found := timing.output.count(text)) != count:
        sys.exit(f"Expected {text!r} {count} times, found it {found} times in:\n{timing.output[-2000:]}")
    return timing


def table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |", flush=True)
