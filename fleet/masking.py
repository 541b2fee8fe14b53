"""Hide secrets in text that is shown or stored."""

import re

MASK = "********"

# What is a secret by its look alone.
SECRET_TEXT = re.compile(
    r"(?<![\w-])(sk-[\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|xox[abps]-[\w-]{10,}|AIza[\w-]{30,})"
    r"|(?<=Bearer )[\w.~+/=-]{8,}"
    r"|(?<=://)[^/@\s:]*:(?!\$\{)[^/@\s]+(?=@)"
    r"|(?i:(?<=[?&])[\w-]*(key|token|secret|password)=(?!\$\{)[^&\s]+)"
)


def scrubbed(text: str, *known: str) -> str:
    for secret in filter(None, known):
        text = text.replace(secret, MASK)
    return SECRET_TEXT.sub(MASK, text)
