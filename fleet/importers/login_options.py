"""The ssh options that decide where a login goes and whether it works, as `ssh -G` gives them."""

from collections.abc import Iterable

from fleet.event import Event
from fleet.parallel import in_parallel
from fleet.progress import Stage
from fleet.ssh.client import Client
from fleet.ssh.resolver import Unresolvable, ask_ssh, settings_in
from fleet.ssh.route import Route

Options = dict[str, list[str]]  # by their names in `man ssh_config`

# These choose the way or the machine, so it matters also when a config leaves them unset.
ROUTING = ("HostName", "AddressFamily", "BindAddress", "BindInterface", "HostKeyAlias")
PROXY = ("ProxyJump", "ProxyCommand", "ProxyUseFdpass")
ALGORITHMS = (
    *("CASignatureAlgorithms", "Ciphers", "HostbasedAcceptedAlgorithms", "HostKeyAlgorithms"),
    *("KexAlgorithms", "MACs", "PubkeyAcceptedAlgorithms"),
)
_CONNECTION = ("ConnectionAttempts", "ConnectTimeout", "IPQoS", "RequiredRSASize")
_HOST_KEYS = (
    *("CheckHostIP", "GlobalKnownHostsFile", "KnownHostsCommand", "NoHostAuthenticationForLocalhost"),
    *("RevokedHostKeys", "StrictHostKeyChecking", "UserKnownHostsFile", "VerifyHostKeyDNS"),
)
_AUTHENTICATION = (
    *("CertificateFile", "IdentitiesOnly", "IdentityAgent", "IdentityFile", "PKCS11Provider"),
    *("SecurityKeyProvider", "PreferredAuthentications", "PubkeyAuthentication", "PasswordAuthentication"),
    *("KbdInteractiveAuthentication", "KbdInteractiveDevices", "HostbasedAuthentication"),
    *("GSSAPIAuthentication", "GSSAPIClientIdentity", "GSSAPIKexAlgorithms", "GSSAPIKeyExchange"),
    *("GSSAPIServerIdentity", "GSSAPITrustDNS"),
)
_NAMES = {
    name.lower(): name
    for name in (*ROUTING, *PROXY, *ALGORITHMS, *_CONNECTION, *_HOST_KEYS, *_AUTHENTICATION)
}


class LoginOptions:
    """Asks one ssh config, and remembers the answers."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._known: dict[Route, Options] = {}

    def of(self, route: Route) -> Options:
        if route not in self._known:
            self.client.prepare()
            self._ask(route)
        return self._known[route]

    def prefetch(self, routes: Iterable[Route]) -> None:
        wanted = list(dict.fromkeys(routes))
        self.client.prepare()
        stage = Stage(self.client.on_progress, "Comparing the ssh configs", len(wanted))

        def ask(route: Route) -> None:
            try:
                self._ask(route)
            except Unresolvable:
                return  # `of` raises it again, for the host that it concerns
            finally:
                stage.advance()

        with Event() as stop:
            in_parallel(ask, wanted, 8, stop)

    def _ask(self, route: Route) -> None:
        options: Options = {}
        for name, value in settings_in(ask_ssh(self.client.command, route.question())):
            if name in _NAMES:
                options.setdefault(_NAMES[name], []).append(value)
        self._known[route] = options
