"""Every cause that fleet can name. docs/troubleshooting.md has a row for each."""

from enum import StrEnum, auto


class Cause(StrEnum):
    """Why a host failed or got a warning. Scripts match on the name in lower case."""

    # Reaching the host
    DNS = auto()
    REFUSED = auto()
    UNREACHABLE = auto()
    TIMEOUT = auto()
    JUMP_FAILED = auto()
    HOST_KEY_CHANGED = auto()
    HOST_KEY_UNKNOWN = auto()
    HOST_KEY_NEW = auto()
    HOST_KEY_SHARED = auto()
    KNOWN_HOSTS_READONLY = auto()
    WRONG_HOST = auto()

    # Logging in
    AUTH_DENIED = auto()
    KEY_MISSING = auto()
    KEY_PERMISSIONS = auto()
    KEY_LOCKED = auto()
    KEY_REFUSED = auto()
    SSH_ERROR = auto()

    # The remote account
    NO_BASH = auto()
    SLOW_SHELL = auto()
    CWD_MISSING = auto()
    REMOTE_HERMES = auto()
    NO_TAR = auto()
    HOME_READONLY = auto()

    # The profile
    PROFILE_MISSING = auto()
    PROFILE_DRIFT = auto()
    PROFILE_IN_USE = auto()
    CONFLICT = auto()
    WRITE_FAILED = auto()
    EDIT_KEPT = auto()
    ORPHANED = auto()

    # The model
    NO_MODEL = auto()
    SECRET_MISSING = auto()
    PROVIDER_UNREACHABLE = auto()
    PROVIDER_AUTH = auto()
    PROVIDER_BILLING = auto()
    MODEL_NOT_FOUND = auto()
    NO_TOOL_CALLS = auto()
    CONTEXT_TOO_SMALL = auto()
    PROVIDER_RATE_LIMITED = auto()
    LOGIN_NEEDED = auto()
    NOT_TESTED = auto()

    # run and ask
    COMMAND_FAILED = auto()
    SUDO_FAILED = auto()
    COPY_FAILED = auto()
    LEFT_OUT = auto()
    INTERRUPTED = auto()
    HERMES_ERROR = auto()
    CHANGE_REFUSED = auto()
    OUTPUT_CUT = auto()
    SKIPPED = auto()


# The host did not answer, so it may be asleep, and trying again later does no harm.
NO_ANSWER = frozenset({Cause.DNS, Cause.REFUSED, Cause.UNREACHABLE, Cause.TIMEOUT})

# The login was turned down. fail2ban and sshd's penalties count each further try.
TURNED_DOWN = frozenset(
    {
        Cause.AUTH_DENIED,
        Cause.KEY_MISSING,
        Cause.KEY_PERMISSIONS,
        Cause.KEY_LOCKED,
        Cause.HOST_KEY_CHANGED,
        Cause.HOST_KEY_UNKNOWN,
    }
)
