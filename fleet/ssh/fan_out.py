"""The one way to work on many hosts at once."""

from collections.abc import Callable, Sequence

from fleet.causes import Cause
from fleet.errors import after_changes
from fleet.event import Event
from fleet.findings import from_error
from fleet.parallel import in_parallel
from fleet.results import R
from fleet.ssh.masters import LOGINS_AT_ONCE, Masters
from fleet.ssh.remote import Remote
from fleet.ssh.resolver import Unresolvable
from fleet.ssh.route import Route


def fan_out(
    masters: Masters,
    hosts: Sequence[tuple[Route, R]],
    job: Callable[[Remote, R], object],
    *,
    parallel: int = LOGINS_AT_ONCE,
    on_result: Callable[[R], object] = lambda result: None,
    stop: Event | None = None,
) -> None:
    """Do `job` on each host, in order and `parallel` at a time. The job fills in the host's result.

    The job and `on_result` are called from many threads. After Ctrl-C, the results hold what was done.
    """
    masters.client.prefetch(route for route, _ in hosts)
    with Event() as own_stop:
        stopping = stop or own_stop

        def one(host: tuple[Route, R]) -> None:
            visit(masters, *host, job, stopping)
            on_result(host[1])

        with after_changes():
            in_parallel(one, hosts, parallel, stopping)


def visit(masters: Masters, route: Route, result: R, job: Callable[[Remote, R], object], stop: Event) -> None:
    """One host's share of a fan-out."""
    try:
        link = masters.client.link(route)
    except Unresolvable as error:
        result.findings.append(from_error(Cause.SSH_ERROR, error))
        return
    job(Remote(masters, link, stop), result)
    result.findings += masters.take_new_keys(link)
