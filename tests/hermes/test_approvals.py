"""What a gateway's prompt shows of a hub's question, with real Hermes's approval code."""

import json
import shutil
from pathlib import Path

import fleet
from tests.support.bench import run

# It takes the place of a chat's adapter, which Hermes hands the prompt to.
CHAT = """
import json, sys
sys.path.append(sys.argv[1])
from tools import approval
from fleet.hermes.inside import approvals

session, shown = approval.get_current_session_key(), []

def show(prompt):
    shown.append(prompt["command"] + prompt["description"][:300])
    approval.resolve_gateway_approval(session, "once")

approval.register_gateway_notify(session, show)
for question in sys.argv[2:]:
    if reason := approvals.why_not_shown(question):
        shown.append(reason)
    else:
        assert approvals.ask("fleet_run", question, "key")[0]
print(json.dumps(shown))
"""


def shown_in_discord(*questions):
    python = Path(shutil.which("hermes")).resolve().with_name("python")
    env = {"HERMES_SESSION_PLATFORM": "discord", "HERMES_SESSION_KEY": "chat"}
    result = run([python, "-c", CHAT, Path(fleet.__file__).parents[1], *questions], env, input="")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_a_chat_shows_the_whole_question_or_does_not_ask(bench, hermes):
    long, too_long = shown_in_discord("true; " * 100 + "rm last", "true; " * 300)
    assert "rm last" in long and "only 1,200 characters" in too_long


def test_a_mask_may_hide_a_secret_but_no_command(bench, hermes):
    key = "echo '-----BEGIN PRIVATE KEY-----'; rm x; echo '-----END PRIVATE KEY-----'"
    plain, *hiding = shown_in_discord(
        "API_TOKEN=s3cr3t-s3cr3t ./run", "echo API_TOKEN=s3cr3t-s3cr3t>.env", key
    )
    assert "./run" in plain and "s3cr3t-s3cr3t" not in plain
    assert len(hiding) == 2 and all("would mask" in each for each in hiding)
