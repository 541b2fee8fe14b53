"""Find the simple commands in a script.

tree-sitter gives the structure and the lexer gives the words. They move through the text in step, and every
character must be accounted for, so a script on which they disagree is refused.
"""

import re
import shlex
from collections.abc import Iterator, Mapping
from functools import cached_property

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from fleet.reading.lexer import BLANKS, END_OF_WORD, NAME, Lexer, Loop, unclear
from fleet.reading.words import NotReading, Simple, Word, literal, one_of, quoted

MAX_DEPTH = 12
BASH = Language(tree_sitter_bash.language())

SIMPLE = {"command", "test_command", "declaration_command", "variable_assignment", "variable_assignments"}
REDIRECTIONS = {"file_redirect", "herestring_redirect"}
SUBSTITUTIONS = {"command_substitution", "process_substitution"}
GROUPS = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "negated_command"),
    *("redirected_statement", "if_statement", "elif_clause", "else_clause", "while_statement", "do_group"),
}
OPERATORS = {";", ";;", "&&", "||", "|", "|&", "(", ")"}
KEYWORDS = {
    *("if", "then", "elif", "else", "fi", "while", "until", "do", "done"),
    *("case", "in", "esac", "{", "}", "!"),
}
REFUSED = {
    "&": "leaves a process running",
    "heredoc_redirect": "is a here-document, which cannot be checked",
    "function_definition": "defines a function, which cannot be checked",
}

GAP = re.compile(r"(?:[ \t\n]|(?<=[ \t\n])\\\n)*")
COMMENT = re.compile(r"#[^\n]*")
FOR = re.compile(rf"for[ \t]+({NAME})[ \t]+in(?=[ \t])")
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
UNSPLIT = re.compile(r"[\w./:@%+,=-]+")


def parse(text: str, depth: int) -> list[Simple]:
    """Every simple command, or NotReading if bash might read some part in another way."""
    check_depth(depth)
    if control := CONTROL.search(text):
        raise NotReading(f"The command has the control character {quoted(control[0])}; remove it.")
    return _Walk(text, depth).run()


def parse_loosely(text: str) -> list[Simple]:
    """The simple commands as tree-sitter sees them, whatever else the script has."""
    found = []
    for node in _descendants(_tree(text)):
        if node.type == "command":
            parts = [
                part for part in node.children if part.type not in {*REDIRECTIONS, "variable_assignment"}
            ]
            found.append(Simple(words=[_unquoted(text[part.start_byte : part.end_byte]) for part in parts]))
    return found


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise NotReading(f"The command nests more than {MAX_DEPTH} commands; split it up.")


def _unquoted(typed: str) -> Word:
    try:
        return literal(" ".join(shlex.split(typed)) if len(typed) < 1000 else typed)
    except ValueError:
        return literal(typed)


def _tree(text: str) -> Node:
    # To bash, what is not ASCII is just part of a word. One byte for each character keeps the offsets alike.
    return Parser(BASH).parse(re.sub(r"[^\x01-\x7f]", "%", text).encode()).root_node


def _descendants(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.children))


class _Walk:
    """One pass over one script."""

    def __init__(self, text: str, depth: int) -> None:
        self.text = text
        self.depth = depth
        self.root = _tree(text)
        self.lexer = Lexer(text, self._substitution, self._backticks)
        self.found: list[Simple] = []

    def run(self) -> list[Simple]:
        if self.root.has_error:
            broken = (node for node in _descendants(self.root) if node.is_error or node.is_missing)
            raise unclear(self.text[next(broken, self.root).start_byte :].strip() or self.text)
        self._walk([self.root])
        self._reach(len(self.text))
        return self.found

    def _walk(self, nodes: list[Node]) -> None:
        # No recursion: `a && b && c` is as deep as it is long.
        outer = self.lexer.loops
        pending = [(node, outer) for node in reversed(nodes)]
        while pending:
            node, self.lexer.loops = pending.pop()
            children, loops = self._visit(node)
            pending.extend((child, loops) for child in reversed(children))
        self.lexer.loops = outer

    def _visit(self, node: Node) -> tuple[list[Node], Mapping[str, Loop]]:
        """Move past the node's own text. Returns the children still to visit, and their loop variables."""
        lexer = self.lexer
        if node.type in GROUPS:
            return node.children, lexer.loops
        if node.type in REFUSED:
            raise NotReading(f"{quoted(self.text[node.start_byte : node.end_byte])} {REFUSED[node.type]}.")
        if node.type in REDIRECTIONS and node.end_byte <= lexer.at:
            return [], lexer.loops  # The lexer took it with its command.
        self._reach(node.start_byte)
        if node.type == "for_statement":
            return self._for(node)
        if node.type == "case_statement":
            self._token(node.children[0])
            self._case_word()
            return node.children[2:], lexer.loops
        if node.type == "case_item":
            return self._case_item(node), lexer.loops
        if node.type in SIMPLE or node.type in REDIRECTIONS:
            place = len(self.found)
            self.found.insert(place, lexer.simple())
            if lexer.at < node.end_byte:
                raise unclear(self.text[node.start_byte :])
        elif node.type != "comment" or not lexer.take(COMMENT):
            self._token(node)
        return [], lexer.loops

    def _reach(self, offset: int) -> None:
        """Skip the blanks, which must be all that there is before the offset."""
        if self.lexer.at < offset:
            self.lexer.take(GAP)
        if self.lexer.at != offset:
            raise self.lexer.lost()

    def _token(self, node: Node) -> None:
        self._reach(node.start_byte)
        token = self.text[node.start_byte : node.end_byte]
        following = self.text[node.end_byte : node.end_byte + 1]
        is_operator = token in OPERATORS and token + following not in {"((", ";&", ";;&"}
        is_keyword = token in KEYWORDS and following != "(" and END_OF_WORD.match(self.text, node.end_byte)
        if token != node.type or not (is_operator or is_keyword):
            raise self.lexer.lost()
        self.lexer.at = node.end_byte

    def _for(self, node: Node) -> tuple[list[Node], Mapping[str, Loop]]:
        header = self.lexer.take(FOR)
        if not header:
            raise self.lexer.lost()
        name = header[1]
        listed = self.lexer.simple()
        if listed.assignments or listed.redirections:
            raise unclear(self.text[node.start_byte :])
        value = one_of(listed.words, name)
        self.found.append(listed._replace(assignments=[Word(name, name, f"{name}=")], words=()))
        splits = not all(word.exact and UNSPLIT.fullmatch(word.text) for word in listed.words)
        rest = [child for child in node.children if child.end_byte > self.lexer.at]
        # The values bind the name only within the body.
        return rest, {**self.lexer.loops, name: Loop(value, splits)}

    def _case_item(self, node: Node) -> list[Node]:
        children = node.children
        for index, child in enumerate(children):
            if child.is_named:
                self._case_word()
                continue
            self._token(child)
            if child.type == ")":
                return children[index + 1 :]
        raise self.lexer.lost()

    def _case_word(self) -> None:
        self.lexer.take(BLANKS)
        if self.lexer.word().text == "esac":
            raise self.lexer.lost()

    @cached_property
    def _substitutions(self) -> dict[int, Node]:
        """By where the opening bracket ends: tree-sitter may count blanks before it as part of it."""
        nodes = (node for node in _descendants(self.root) if node.type in SUBSTITUTIONS)
        return {node.children[0].end_byte: node for node in nodes}

    def _substitution(self) -> None:
        node = self._substitutions.get(self.lexer.at + 2)
        if not node or node.children[-1].type != ")" or self.text.startswith("(", self.lexer.at + 2):
            raise self.lexer.lost()
        self.lexer.at += 2
        self.depth += 1
        check_depth(self.depth)
        self._walk(node.children[1:])
        self.depth -= 1

    def _backticks(self, text: str) -> None:
        self.found.extend(parse(text, self.depth + 1))
