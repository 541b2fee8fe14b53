"""Any sequence of syncs, edits, rewrites, prunes and undos keeps the promises."""

import shutil

import tomlkit
import yaml
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from fleet.commands.undo import undo
from fleet.hermes.home import Home

names = st.sampled_from(["a", "b"])
keys = st.sampled_from(["x", "y"])
numbers = st.integers(1, 3)


def test_no_sequence_loses_anything(bench):
    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            shutil.rmtree(bench.hermes_root, ignore_errors=True)
            self.hosts = {name: {"port": 1, "hermes": {"own": {"x": 1}}} for name in "ab"}
            self.edits = []  # every hand-edited value is unique and above 1000
            self.comments = {}
            self.memories = set()
            self.history = []  # the files before and after each sync that changed something
            self.sync(False)

        @rule(name=names, key=keys, value=numbers | st.none(), port=numbers)
        def change_inventory(self, name, key, value, port):
            host = self.hosts.setdefault(name, {"hermes": {"own": {}}})
            host["port"] = port
            host["hermes"]["own"] = {k: v for k, v in (host["hermes"]["own"] | {key: value}).items() if v}

        @rule(name=names)
        def drop_host(self, name):
            self.hosts.pop(name, None)

        @rule(prune=st.booleans())
        def sync(self, prune):
            bench.declare(tomlkit.dumps({"hosts": self.hosts}))
            before = bench.files()
            actions = bench.sync(prune=prune)
            if {"created", "updated", "pruned"} & set(actions.values()) or self.without_records(
                before
            ) != self.without_records(bench.files()):
                self.history.append((before, bench.files()))
            for name, host in self.hosts.items():
                config = bench.config(name)
                assert config["terminal"]["ssh_port"] == host["port"]
                own = config.get("own", {})
                assert all(
                    own[key] == value or own[key] > 1000 for key, value in host["hermes"]["own"].items()
                )
                assert actions[name] != "conflict" or any(value > 1000 for value in own.values())
            after = bench.files()
            bench.sync(prune=prune)
            assert bench.files() == after

        @rule(name=names, key=keys)
        def edit_by_hand(self, name, key):
            if bench.profile(name).exists():
                config = bench.config(name)
                own = config.setdefault("own", {})
                self.edits = [0 if value == own.get(key) else value for value in self.edits]
                own[key] = 1001 + len(self.edits)
                self.edits.append(own[key])
                self.rewrite(name, config)

        @rule(name=names)
        def hermes_rewrites(self, name):
            if bench.profile(name).exists():
                self.rewrite(name, bench.config(name))

        def rewrite(self, name, config):
            path = bench.profile(name) / "config.yaml"
            self.comments = {c: kept and c not in path.read_text() for c, kept in self.comments.items()}
            path.write_text(yaml.safe_dump(config))

        @rule(name=names)
        def comment_and_remember(self, name):
            if bench.profile(name).exists():
                comment = f"# comment {len(self.comments)}."
                self.comments[comment] = True
                bench.append(name, "config.yaml", comment + "\n")
                self.memories.add(
                    bench.write(f"hermes/profiles/{name}/memory-{len(self.comments)}", "x").name
                )

        @rule()
        def undo(self):
            untouched = self.history and bench.files() == self.history[-1][1]
            undo(Home.of_user(), bench.inventory)
            if untouched:
                assert bench.files() == self.history.pop()[0]
            else:
                self.history.clear()

        @staticmethod
        def without_records(files):
            return {name: content for name, content in files.items() if "record" not in name}

        @invariant()
        def nothing_is_lost(self):
            everything = "".join(path.read_text() for path in bench.hermes_root.rglob("config.yaml"))
            assert all(f": {value}\n" in everything for value in self.edits if value)
            assert all(comment in everything for comment, kept in self.comments.items() if kept)
            assert {path.name for path in bench.hermes_root.rglob("memory-*")} == self.memories

        @invariant()
        def both_files_state_one_ssh_target(self):
            for folder in bench.profile("").glob("*"):
                terminal, env = bench.config(folder.name)["terminal"], bench.env(folder.name)
                assert (terminal["backend"], env["TERMINAL_ENV"], env["TERMINAL_SSH_HOST"]) == (
                    "ssh",
                    "ssh",
                    folder.name,
                )
                assert str(terminal["ssh_port"]) == env["TERMINAL_SSH_PORT"]

    run_state_machine_as_test(Machine, settings=settings(max_examples=40, stateful_step_count=20))
