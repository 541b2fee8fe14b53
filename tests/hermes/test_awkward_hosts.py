"""Real Hermes on accounts that plain ssh would let it damage. Check agrees with it on each."""

import json
import signal
import subprocess

import pytest

from tests.support.bench import entry, eventually
from tests.support.model import call, turns

SKILL = "---\nname: backup\ndescription: d\n---\nuploaded"
TRICKY = "it's \\\\ 2 !x $HOME"


@pytest.fixture
def box(hermes, containers):
    return containers.start_with_nushell("box")


def use(bench, box, user, port=22, extra=""):
    bench.declare(entry("box", box.published(port), user, extra))
    bench.sync()
    bench.write("hermes/profiles/box/skills/backup/SKILL.md", SKILL)


def causes(bench):
    return bench.json("check").causes["box"]


def skill(box, user):
    return box.sh(f"cat ~{user}/.hermes/skills/backup/SKILL.md 2>/dev/null || true")


def patch(path):
    return call("patch", mode="replace", path=path, old_string="two", new_string=TRICKY)


def prepare(box, *names):
    box.sh(f"mkdir -m 777 /srv/work; cd /srv/work; echo one two | tee {' '.join(names)}; chmod 666 *")


@pytest.mark.parametrize(
    "user",
    [
        "noisy",
        "grumpy",
        "zshy",
        "fishy",
        "tcshy",
        "nushy",
        "aliased",
        "execfish",
        "busybox",
        "bsd",
        "dropbear",
    ],
)
def test_files_commands_skills_and_background_work_are_right(bench, hermes, model, box, user):
    user, port = ("chatty", 2222) if user == "dropbear" else (user, 22)
    use(bench, box, user, port)
    prepare(box, "patched")
    box.sh(f"install -d -o {user} -m 751 ~{user}/.hermes ~{user}/.hermes/skills")
    box.sh("""echo "bash -c 'echo only'" > /srv/work/script""")
    background = "echo ran > /srv/work/background; sleep 600"
    script = turns(
        patch("/srv/work/patched"),
        call("write_file", path="/srv/work/new", content=TRICKY),
        call("terminal", command=background, background=True),
        call("terminal", command="sh /srv/work/script; exit 7"),
    )
    hermes("box", script)
    last = json.loads(model.results[-1])
    assert (last["output"], last["exit_code"]) == ("only", 7), model.results
    assert box.sh("cd /srv/work; cat patched new background") == f"one {TRICKY}\n{TRICKY}ran\n"
    assert skill(box, user) == SKILL
    assert box.sh(f"cd ~{user}/.hermes; stat -c %a . skills; ls -A | grep -c upload || true").split() == [
        "751",
        "751",
        "0",
    ]
    assert causes(bench) == []


def test_parallel_patches_with_no_master_share_one_login_and_stay_clean(bench, hermes, model, box):
    use(bench, box, "chatty")
    names = [f"f{number}" for number in range(8)]
    prepare(box, *names)
    patches = [patch(f"/srv/work/{name}") for name in names]
    # The master closes while the model thinks, as it does after five idle minutes.
    model.before_round = lambda number: number == 1 and bench.fleet("disconnect")
    hermes("box", turns(call("terminal", command="true"), patches))
    assert box.log.count("Accepted publickey") == 2
    assert box.sh("cat /srv/work/*") == f"one {TRICKY}\n" * len(names), model.results


@pytest.mark.parametrize("allowed", [False, True])
def test_an_accounts_own_hermes_is_left_alone_unless_allowed(bench, hermes, model, box, allowed):
    use(bench, box, "resident", extra=f"allow_remote_hermes = {str(allowed).lower()}")
    box.sh("echo private | install -o resident /dev/stdin ~resident/.hermes/skills/backup/own.txt")
    listing = "cd ~resident; find .hermes -printf '%p %m\\n'; grep -r . .hermes"
    before = box.sh(listing)
    assert "on-box" in hermes("box", "RUN echo on-$(hostname)").out
    fetched = (bench.profile("box") / "skills/backup/own.txt").exists()
    if allowed:
        assert (skill(box, "resident"), causes(bench)) == (SKILL, [])
    else:
        assert (box.sh(listing), fetched, causes(bench)) == (before, False, ["remote_hermes"])
        assert (bench.profile("box") / "skills/backup/SKILL.md").read_text() == SKILL
        assert bench.fleet("check").code == 0


def test_a_timeout_ends_the_command_and_spares_the_background(bench, hermes, box):
    use(bench, box, "fishy")
    background = call("terminal", command="sleep 601", background=True)
    hermes("box", turns(background, call("terminal", command="sleep 602 | sleep 603", timeout=2)))
    eventually(lambda: "sleep 602" not in box.sh("ps ax") and "sleep 603" not in box.sh("ps ax"), 10)
    assert "sleep 601" in box.sh("ps ax")


def test_an_interrupt_ends_the_command(bench, box):
    use(bench, box, "hermes")
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["hermes", "-p", "box", "chat", "-Q", "-q", "RUN sleep 604"], **quiet) as chat:
        eventually(lambda: "sleep 604" in box.sh("ps ax"), 90)
        chat.send_signal(signal.SIGINT)
    eventually(lambda: "sleep 604" not in box.sh("ps ax"), 10)


@pytest.mark.parametrize(
    ("user", "extra", "cause"),
    [
        ("nobash", "", "no_bash"),
        ("homeless", "", "cwd_missing"),
        ("hermes", 'cwd = "/no/where"', "cwd_missing"),
    ],
)
def test_where_check_fails_so_does_hermes(bench, hermes, box, user, extra, cause):
    use(bench, box, user, extra=extra)
    assert causes(bench) == [cause]
    result = hermes("box", "RUN echo on-$(hostname)-now")
    assert "Result:" in result.out and "on-box-now" not in result.out


def test_with_a_read_only_home_commands_work_but_skills_never_arrive(bench, hermes, box):
    use(bench, box, "readonly")
    assert causes(bench) == ["home_readonly"]
    assert "on-box" in hermes("box", "RUN echo on-$(hostname)").out and skill(box, "readonly") == ""
