"""The list of known machines, which is read a piece at a time."""

from hypothesis import given
from hypothesis import strategies as st

from fleet.ssh.clones import KnownMachines

LINES = st.text("ab", min_size=4, max_size=4).map(lambda letters: " ".join(letters) + "\n")


@given(st.lists(st.tuples(st.sampled_from("aaw"), LINES | st.text("ab \n", max_size=6))))
def test_a_long_lived_reader_knows_what_a_new_one_does(tmp_path, edits):
    path = tmp_path / "machines"
    path.write_text("")
    reader = KnownMachines(path)
    for mode, text in edits:
        with open(path, mode) as file:
            file.write(text)
        rows = [line.split() for line in path.read_text().splitlines()]
        assert reader.read() == {row[0]: tuple(row[1:]) for row in rows if len(row) == 4}
