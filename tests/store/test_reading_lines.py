"""The real server hands out a joblog's lines by number, and searches them."""

import pytest

from batchline.protocol.messages import Message
from batchline.runner.joblog import LINE_CHARACTERS, JoblogWriter
from batchline_operator.api.step import MAX_PARTITIONS
from batchline_operator.server.reading import joblog_lines, line_index, streams
from batchline_operator.server.reading.tree import Tree
from batchline_operator.store import labels
from batchline_operator.store.joblog_parts import JoblogParts

JOBLOG = "app/2026-12-31/instance.job-01234567/execution.1"


class Log:
    """One branch, written by the runner's writer into the server's parts."""

    def __init__(self, server, branch="", step="main"):
        self._server, self._branch = server, branch
        folder = server.volume / "joblogs" / JOBLOG
        self.folder, self._parts = folder / branch, JoblogParts(folder / branch, 300_000)
        self._size = self._parts.end_line()
        labels.attach(folder, {"namespace": "default"})
        self.writer = JoblogWriter(step, self.store, echo=None)
        self.writer.say(Message.STARTED, "Started.")

    def store(self, data):
        self._parts.write(self._size, data)
        self._size += len(data)

    def print(self, text):
        data = text.encode()
        for at in range(0, len(data), LINE_CHARACTERS):
            self.writer.output(data[at : at + LINE_CHARACTERS])

    def lines(self, **query):
        return self._server.json("lines", joblog=JOBLOG, branch=self._branch, **query)

    def texts(self, **query):
        return {each["number"]: text_of(each) for each in self.lines(**query)["lines"]}


def text_of(line):
    return "".join(text for text, _, _ in line["pieces"])


def search(server, text, **query):
    found, place = [], {}
    while place is not None:
        reply = server.json("matches", joblog=JOBLOG, text=text, **query | place)
        assert len(reply["matches"]) <= joblog_lines.MOST_MATCHES
        found, place = found + reply["matches"], reply["next"]
    return [(each["branch"], each["number"]) for each in found]


def test_any_range_has_its_own_whole_lines_across_parts_and_as_the_joblog_grows(server):
    log = Log(server)
    for last in (9000, 20_000):
        log.print("".join(f"€€€€ {n}\n" for n in range(log.lines()["total"] + 1, last + 1)))
        for first in (*range(2, last - 1000, 997), last - 999):
            assert log.texts(first=first, count=1000) == {n: f"€€€€ {n}" for n in range(first, first + 1000)}
        assert list(log.texts(first=-2)) == [last - 1, last]
        assert log.texts(first=last + 1) == {}
    assert len(log.texts(count=10**9)) == joblog_lines.MOST_LINES
    assert log.texts(first=-(10**9), count=1) == {1: "BLN1000I Started."}


def test_a_line_that_is_being_written_is_shown_up_to_its_last_whole_character(server):
    log = Log(server)
    log.print("half ")
    log.store("é".encode()[:1])
    assert log.texts(first=2) == {2: "half "}
    log.store("é".encode()[1:])
    log.print("\nnext\n")
    assert log.texts(first=2) == {2: "half é", 3: "next"}


def test_long_lines_hide_nothing(server):
    log = Log(server)
    log.print(f"{'é' * (LINE_CHARACTERS + 10)}\nafter\n")
    log.store(b"x" * streams.LONGEST_LINE_BYTES + b"by the application itself\nlast\n")
    lines = log.lines(first=2)["lines"]
    assert [(each["mark"], each["moreAfter"]) for each in lines[:2]] == [(None, True), ("+", False)]
    assert [text_of(each)[:6] for each in lines[2:]] == ["after", "xxxxxx", "by the", "last"]
    assert log.texts(first=2, whole=1) == {2: "é" * LINE_CHARACTERS}
    assert search(server, "ITSELF") == [("", 6)]


def test_a_search_goes_through_every_branch_and_gives_each_match_once(server):
    for branch in ("pay/10", "", "pay/2"):
        Log(server, branch, "pay").print("plain\n\x1b[31mÉCHEC\x1b[0m total\n" * 150)
    each_branch = range(3, 302, 2)
    assert search(server, "échec TOTAL") == [(b, n) for b in ("", "pay/2", "pay/10") for n in each_branch]
    assert search(server, "échec", branch="pay/2", only=1) == [("pay/2", n) for n in each_branch]
    assert search(server, "pay") == search(server, "31m") == []
    assert len(search(server, "bln1000i")) == 3


def test_a_joblog_whose_files_are_replaced_is_numbered_anew(server):
    log = Log(server)
    log.print("old\n" * 50)
    assert log.lines()["total"] == 51
    (log.folder / "part.1.log").write_text("a line that is longer than the old ones were\n" * 70)
    assert log.lines()["total"] == 70


def test_an_index_reads_a_little_in_each_turn_and_nothing_twice(server):
    Log(server).print("a line\n" * 20_000)
    tree, index, turns = Tree(server.volume), line_index.LineIndex(), 1
    while not (found := index.catch_up(tree, f"joblogs/{JOBLOG}", seconds=-1)):
        turns += 1
    assert found.line_count == 20_001
    assert 1 <= turns * streams.LINE_BLOCK_BYTES / found.stream.size < 1.5
    assert index.catch_up(tree, f"joblogs/{JOBLOG}", seconds=-1)


@pytest.mark.parametrize("query", [{"first": "x"}, {"branch": "../.."}])
def test_a_bad_request_is_refused(server, query):
    Log(server)
    assert server.ask("lines", joblog=JOBLOG, **query)[0] == 400


def test_a_joblogs_indexes_are_kept_together_however_many_it_has(monkeypatch):
    assert line_index.REMEMBERED_STREAMS > 2 * MAX_PARTITIONS
    monkeypatch.setattr(line_index, "REMEMBERED_STREAMS", 3)
    indexes = line_index.LineIndexes()
    other = indexes.of("other", "")
    first = [indexes.of("wide", branch) for branch in "abcde"]
    assert [indexes.of("wide", branch) for branch in "abcde"] == first
    assert indexes.of("other", "") is not other
