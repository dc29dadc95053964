"""What a joblog line's text is to a reader, for showing and for searching."""

import random

import pytest

from batchline_operator.server.reading.visible_text import Range, VisibleText, folded, visible


def marked(written, wanted, characters=100):
    text = VisibleText(written, wanted)
    pieces = text.pieces(text.excerpt(characters))
    return "".join(f"[{each.text}]" if each.is_match else each.text for each in pieces)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m \x1b[38:5:196mtoo\x1b[m", "red too"),
        ("\x1b[?25l\x1b[2K\x1b(Bplain\x1b7", "plain"),
        ("\x1b]8;;http://example.com\x1b\\link\x1b]8;;\x07", "link"),
        ("\x1b]0;a title that never ends", "0;a title that never ends"),
        ("half written\x1b[3", "half written"),
        ("10%\r20%\r100%", "100%"),
        ("from Windows\r", "from Windows"),
        ("\r99%\r    \r", "99%"),
        ("  indented  ", "  indented  "),
        ("", ""),
    ],
)
def test_escape_sequences_and_earlier_frames_are_not_shown(written, shown):
    assert visible(written) == marked(written, "") == shown


@pytest.mark.parametrize(
    ("written", "wanted", "shown"),
    [
        ("an \x1b[31mERROR\x1b[0m: disk", "error: d", "an [ERROR][: d]isk"),
        ("ÉCHEC du lot", "échec", "[ÉCHEC] du lot"),
        ("Straße große Maße", "GROSSE", "Straße [große] Maße"),
        ("ßßß x", "X", "ßßß [x]"),
        ("ΟΔΟΣ", "οδος", "[ΟΔΟΣ]"),
        ("İSTANBUL", "istanbul", "[İSTANBUL]"),
        ("😀 a.b a-b", "a.b", "😀 [a.b] a-b"),
        ("bad row\r100%", "bad", "[bad] row"),
        ("row 1\rrow 2", "row", "[row] 2"),
    ],
)
def test_a_match_is_marked_where_it_is_whatever_its_case_or_colours(written, wanted, shown):
    assert VisibleText(written, wanted).has_match
    assert marked(written, wanted) == shown


def test_a_colour_code_is_not_found():
    assert not VisibleText("\x1b[31mred", "31m").has_match


def test_a_long_line_is_cut_around_its_match():
    text = VisibleText(f"{'ß' * 5000}needle{'x' * 5000}", "NEEDLE")
    assert marked(text.text, "NEEDLE", 40) == f"{'ß' * 30}[needle]xxxx"
    assert text.hides_text(text.excerpt(40)) == (True, True)


def test_the_sixteen_colours_and_bold_are_styles_and_other_colours_are_none():
    text = VisibleText("\x1b[1;92ma\x1b[22mb\x1b[38;5;31mc\x1b[48;2;1;31;1;33md\x1b[me")
    styles = [(each.text, each.style) for each in text.pieces(Range(0, 5))]
    assert styles == [("a", "green bold"), ("b", "green"), ("c", ""), ("d", "yellow"), ("e", "")]


def test_whatever_the_search_finds_is_shown_and_marked():
    parts, chance = [*"aAßsSéÉİ\u0131 \r\x1b[m;", "\x1b[31m", "\x1b[0m", "ﬁ", "😀"], random.Random(1)
    for _ in range(2000):
        wanted = "".join(chance.choices("asßéif", k=chance.randint(1, 3)))
        text = VisibleText("".join(chance.choices(parts, k=chance.randrange(30))), wanted)
        whole = text.pieces(Range(0, len(text.text)))
        assert "".join(each.text for each in whole) == text.text.replace("\r", "\n")
        marks = "".join(each.text for each in text.pieces(text.excerpt(4)) if each.is_match)
        assert (folded(wanted) in folded(marks)) == text.has_match
