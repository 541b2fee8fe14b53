"""The demo's lab, with helpers to use fleet and Hermes on it as a user does."""

import json
import os
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import yaml
from dotenv import dotenv_values

from fleet.commands.sync import sync
from fleet.demo.lab import Lab
from fleet.ssh.known_hosts import known_name
from fleet.workspace import Workspace, route_to

FLEET = [sys.executable, "-m", "fleet"]


class Result:
    def __init__(self, process):
        self.code, self.out, self.err = process.returncode, process.stdout, process.stderr
        self.text = self.out + self.err
        assert "Traceback" not in self.err, self.err

    def __repr__(self):
        return f"exit {self.code}\n{self.text}"

    @property
    def hosts(self):
        return {host["name"]: host for host in json.loads(self.out)["hosts"]}

    @property
    def causes(self):
        """Without host_key_new, which every first login has."""
        return {
            name: [finding["cause"] for finding in host["findings"] if finding["cause"] != "host_key_new"]
            for name, host in self.hosts.items()
        }

    @property
    def actions(self):
        return {name: host["action"] for name, host in self.hosts.items()}


class Bench(Lab):
    def __init__(self):
        super().__init__()
        self.home = self.folder / "home"
        self.home.mkdir()
        (self.folder / "bin").mkdir()
        (self.folder / "tmp").mkdir()
        self._path = os.environ["PATH"]

    @property
    def environment(self):
        return super().environment | {
            "HOME": str(self.home),
            "TMPDIR": str(self.folder / "tmp"),
            "PATH": f"{self.folder / 'bin'}:{self._path}",
            "FLEET_DEBUG": "1",
        }

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def declare(self, text):
        self.write("inventory.toml", text)

    def configure_ssh(self, text):
        """Put `text` before the lab's own settings."""
        base = self.ssh_config.read_text().rpartition("Host *\n")[2]
        self.ssh_config.write_text(textwrap.dedent(text) + "\nHost *\n" + base)

    def serve(self, *names, extra=""):
        """Start a server for each name, list them in the inventory, and sync."""
        servers = [self.start(name) for name in names]
        self.declare("".join(entry(server.name, server.port) for server in servers) + textwrap.dedent(extra))
        for server in servers:
            self.trust(server)
        self.sync()
        return servers[0] if len(servers) == 1 else servers

    def trust_as(self, name, server):
        workspace = Workspace.open(None)
        self.trust(server, known_name(workspace.client.link(route_to(workspace.inventory.hosts[name]))))

    def fleet(self, *arguments, env=None, **options):
        options.setdefault("input", "")
        return Result(run([*FLEET, *map(str, arguments)], env, **options))

    def json(self, command, *arguments, **options):
        return self.fleet(command, "--json", *arguments, **options)

    def spawn(self, *arguments):
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [*FLEET, *arguments], stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True
        )

    def sync(self, **options):
        """In this process, which is quicker. Gives each host's action."""
        self.reports = {result.name: result for result in sync(Workspace.open(None), **options).hosts}
        return {name: result.action for name, result in self.reports.items()}

    def hermes(self, profile, prompt, env=None, mode=("chat", "-Q", "-q")):
        return Result(run(["hermes", "-p", profile, *mode, prompt], env, input=""))

    def profile(self, name):
        return self.hermes_root / "profiles" / name

    def config(self, name):
        return yaml.safe_load((self.profile(name) / "config.yaml").read_bytes())

    def env(self, name):
        return dotenv_values(self.profile(name) / ".env", interpolate=False)

    def edit(self, name, file, old, new):
        path = self.profile(name) / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def append(self, name, file, text):
        with open(self.profile(name) / file, "a") as handle:
            handle.write(text)

    def files(self, folder=None):
        """The content of every file in the profiles."""
        folder = folder or self.hermes_root / "profiles"
        return {
            str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()
        }

    def ssh_call(self, name, *command):
        """The arguments with which Hermes calls ssh."""
        env = self.env(name)
        options = [f"ControlPath={self.folder}/hermes.sock", "ControlMaster=auto", "BatchMode=yes"]
        words = [word for option in (*options, "StrictHostKeyChecking=accept-new") for word in ("-o", option)]
        words += ["-p", env["TERMINAL_SSH_PORT"]] * (env["TERMINAL_SSH_PORT"] != "22")
        words += ["-i", env["TERMINAL_SSH_KEY"]] * bool(env["TERMINAL_SSH_KEY"])
        launcher = env["PATH"].removesuffix(":${PATH}") + "/ssh"
        return [launcher, *words, f"{env['TERMINAL_SSH_USER']}@{env['TERMINAL_SSH_HOST']}", *command]

    def launcher(self, name, *command, env=None):
        call = self.ssh_call(name, *command)
        path = f"{os.path.dirname(call[0])}:{os.environ['PATH']}"
        return Result(run(call, {"PATH": path} | (env or {}), input=""))

    def processes(self):
        """The command lines of live processes that mention this lab."""
        listing = run(["ps", "axww", "-o", "stat=,args="]).stdout.splitlines()
        return [line for line in listing if str(self.folder) in line and not line.strip().startswith("Z")]


def entry(name, port, user="hermes", extra=""):
    return f'[hosts.{name}]\naddress = "{user}@127.0.0.1:{port}"\n{extra}\n'


def run(command, env=None, **options):
    return subprocess.run(
        command,
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=150,
        start_new_session=True,
        **options,
    )


def peak_megabytes(command, stdout):
    """Measured from a small go-between, since a child's ru_maxrss starts at the size of its parent."""
    between = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
    )
    pipes = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": subprocess.PIPE}
    said = subprocess.run([sys.executable, "-c", between, *command], **pipes, check=True).stderr
    return int(said.split()[-1]) / (2**20 if sys.platform == "darwin" else 2**10)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def mode(path):
    return Path(path).stat().st_mode & 0o777
