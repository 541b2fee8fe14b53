"""Real sshd containers, built from docker/."""

import contextlib
import hashlib
import os
import subprocess
from functools import cache
from pathlib import Path

from tests.support import tools
from tests.support.bench import eventually

os.environ.setdefault(
    "TESTCONTAINERS_RYUK_DISABLED", "true"
)  # its image may be out of reach; close() cleans up
os.environ.setdefault("DOCKER_CONFIG", f"{tools.REAL_HOME}/.docker")  # tests get another HOME


def _image(target):
    """Tagged by content, so that two checkouts can test side by side."""
    sources = sorted(path for path in (tools.ROOT / "docker").iterdir() if path.is_file())
    content = tools.BASE_IMAGE.encode() + b"".join(map(Path.read_bytes, sources))
    return f"fleet-test-{target}:{hashlib.sha256(content).hexdigest()[:12]}"


@cache
def _build():
    """Why there is no image, if there is none."""
    try:
        if subprocess.run(["docker", "info"], capture_output=True).returncode:
            return "no Docker engine answers"
    except FileNotFoundError:
        return "Docker is not installed"
    if all(
        subprocess.run(["docker", *verb, tools.BASE_IMAGE], capture_output=True).returncode
        for verb in (["image", "inspect"], ["pull"])
    ):
        return f"{tools.BASE_IMAGE} cannot be pulled; FLEET_TEST_BASE_IMAGE names another base image"
    for target in ("sshd", "faults"):
        if not subprocess.run(["docker", "image", "inspect", _image(target)], capture_output=True).returncode:
            continue
        options = [
            "--target",
            target,
            "--tag",
            _image(target),
            "--build-arg",
            f"BASE_IMAGE={tools.BASE_IMAGE}",
        ]
        built = subprocess.run(
            ["docker", "build", *options, tools.ROOT / "docker"], capture_output=True, text=True
        )
        assert built.returncode == 0, built.stdout + built.stderr
    return None


class Box:
    def __init__(self, container):
        self._container = container

    @property
    def port(self):
        return self.published(22)

    def published(self, port):
        return int(self._container.get_exposed_port(port))

    @property
    def address(self):
        """On Docker's own network, where other containers reach it."""
        return self.sh("hostname -i").split()[-1]

    @property
    def log(self):
        return b"".join(self._container.get_logs()).decode()

    @contextlib.contextmanager
    def paused(self):
        container = self._container.get_wrapped_container()
        container.pause()
        try:
            yield
        finally:
            container.unpause()

    def sh(self, command):
        code, output = self._container.exec(["sh", "-c", command])
        assert code == 0, output
        return output.decode()


class Containers:
    def __init__(self, bench):
        if reason := _build():
            tools.lacking(reason)
        self._bench = bench
        self._started = []

    def start(self, hostname, target="sshd", key=True, password="", mounts=(), **options):
        from testcontainers.core.container import DockerContainer

        container = DockerContainer(_image(target)).with_kwargs(hostname=hostname, init=True, **options)
        container.with_env("AUTHORIZED_KEY", self._bench.public_key.strip() if key else "").with_env(
            "PASSWORD", password
        )
        for source, destination in mounts:
            container.with_volume_mapping(str(source), destination)
        container.ports = {"22": ("127.0.0.1", None), "2222": ("127.0.0.1", None)}
        self._started.append(container.start())
        box = Box(container)
        eventually(lambda: "Server listening" in box.log)
        return box

    def start_with_nushell(self, hostname):
        return self.start(hostname, "faults", mounts=[(tools.nushell(), "/opt/nushell")])

    def close(self):
        for container in self._started:
            container.stop()
