"""A hub's process, spoken to as the plugin does."""

import json
import subprocess

from fleet.plugin import SERVE_OPTION
from tests.support.bench import FLEET


class HubProcess:
    def __init__(self, profile, fleet=FLEET):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([*fleet, SERVE_OPTION, profile], **pipes, text=True, cwd="/")
        self.question = None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.communicate(timeout=60)

    def send(self, **request):
        print(json.dumps({"id": 1, **request}), file=self.process.stdin, flush=True)

    def ask(self, **request):
        self.send(**request)
        reply = json.loads(self.process.stdout.readline())
        assert "fault" not in reply, reply
        return reply

    def call(self, tool, answer="approved", meanwhile=lambda: None, **args):
        """Gives the tool's text. `question` is then what the user was asked, if anything."""
        proposal = self.ask(do="propose", tool=f"fleet_{tool}", args=args)
        self.question = proposal.get("question")
        if "text" in proposal:
            return proposal["text"]
        meanwhile()
        approval = answer if self.question else "reads"
        return self.ask(do="conclude", ticket=proposal["ticket"], approval=approval)["text"]
