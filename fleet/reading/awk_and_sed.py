"""Whether an awk or sed program only prints. What the implementations read differently does not pass."""

import re

# Implementations disagree on whether a delimiter within brackets ends a regular expression, and on `\]`.
_BRACKETS = r"\[\^?+\]?+(?:\[:[a-z]+:\]|\\(?!DELIMITER)[^\]\[\n]|(?!DELIMITER)[^\]\[\\\n])*\]"
_DELIMITED = rf"(?:\\[^\n]|{_BRACKETS}|(?!DELIMITER)[^\\\[\n])*DELIMITER"
_REGEX = "/" + _DELIMITED.replace("DELIMITER", "/")

_ADDRESS = rf"(?:[0-9]++(?:~[0-9]++)?|\+[0-9]++|\$|{_REGEX}I?)"
_UP_TO_MARK = _DELIMITED.replace("DELIMITER", "(?P=mark)")
_SED_COMMAND = (
    rf"[\s;]*+(?:{_ADDRESS}(?:, *{_ADDRESS})?)? *+!? *+"
    rf"(?:\{{|(?:[pPdDnNgGhHxqQ=}}]|[sy](?P<mark>[/|#,:@!%_]){_UP_TO_MARK}{_UP_TO_MARK}[gpiI0-9]*+)"
    r" *+(?=[;\n}]|\Z))"
)

_AWK_TOKEN = (
    r'[ \t]*+("(?:[^"\\\n]|\\[^\n])*"|[A-Za-z_]\w*+|[0-9.]++(?:[eE][+-]?[0-9]++)?(?!\w)'
    r"|\|\||&&|\+\+|--|[-+*/%^=!<>~?:,;$(){}\[\]\n])"
)
# They run commands, open files or sockets, or choose the files to open.
_AWK_REFUSED = {"system", "getline", "ARGV", "SYMTAB", "extension"}
_AWK_BEFORE_REGEX = {"\n", "||", "&&", "print", *"(,{};!~=?:"}
_AWK_KEYWORDS = {
    *("BEGIN", "END", "BEGINFILE", "ENDFILE", "break", "case", "continue", "default", "delete", "do", "else"),
    *("exit", "in", "length", "next", "nextfile", "printf", "return", "if", "while", "for", "switch"),
}


def sed_only_prints(program: str) -> bool:
    command = re.compile(_SED_COMMAND)
    program = program.rstrip("; \n")
    at = 0
    while match := command.match(program, at):
        at = match.end()
    return at == len(program)


def awk_only_prints(program: str) -> bool:
    next_token, regex = re.compile(_AWK_TOKEN, re.ASCII), re.compile(_REGEX)
    program = program.rstrip()
    at = 0
    previous = "\n"
    can_divide = False
    opened_after: list[str] = []  # the token before each open bracket
    print_depth = None  # within a print statement, `>` redirects unless it is in brackets
    while match := next_token.match(program, at):
        token, at = match[1], match.end()
        if token == "/" and previous in _AWK_BEFORE_REGEX:
            if not (match := regex.match(program, at - 1)):
                return False
            token, at = match[0], match.end()
        elif token == "/" and (not can_divide or program.startswith("=", at)):
            return False
        if token in _AWK_REFUSED or (token == ")" and not opened_after):
            return False
        if token == ">" and print_depth is not None and len(opened_after) <= print_depth:
            return False
        can_divide = token == "]" or (
            token[0] not in '"/' and token[-1].isalnum() and token not in _AWK_KEYWORDS
        )
        if token == "(":
            opened_after.append(previous)
        elif token == ")":
            can_divide = opened_after.pop() not in {"if", "while", "for", "switch"}
        elif token in {"print", "printf"}:
            print_depth = len(opened_after)
        elif token in {";", "}"}:
            print_depth = None
        previous = token
    return at == len(program)
