"""Compare two records field by field. True agrees, False differs, and None cannot tell."""

import re
from enum import IntEnum
from itertools import chain

from rapidfuzz.distance import OSA, Indel

from .reference import Name, Reference, n_telling

Agreement = bool | None

LEAST_SIMILARITY = 0.8

_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5", "vi": "6", "vii": "7", "viii": "8"}
_SPELLED = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5", "six": "6"}
_NUMERALS = _ROMAN | _SPELLED
_DIGITS = re.compile(r"\d+")
_SHORTEST_SUMMARY = 20
_NO_ABSTRACT = re.compile(r"(?i)abstract|available|summary|copyright|©")
_LIGATURE = re.compile("[ao]e")
_NEGATIONS = {"non", "not", "no", "without", "nicht", "не", "без", "非", "无", "不", "未"}
_SMALL_WORDS = {"a", "an", "the", "and", "of", "in", "on", "for", "to", "s"}


class Titles(IntEnum):
    """How alike two titles are."""

    DIFFERENT = 0
    MISSING = 1
    SIMILAR = 2  # most of the text is shared, but a word or more is another
    EXTENDED = 3  # one adds words to the other, such as a subtitle or a translation
    RESPELLED = 4
    EQUAL = 5


def titles(a: Reference, b: Reference) -> Titles:
    if not (a.letters and b.letters):
        return Titles.MISSING
    if a.letters == b.letters:
        return Titles.EQUAL
    is_similar = Indel.normalized_similarity(a.letters, b.letters) >= LEAST_SIMILARITY
    short, long = sorted((a, b), key=lambda reference: len(reference.letters))
    changes = [
        change for change in _changes(short.words, long.words) if not _is_respelling(*change)
    ]
    if is_similar and not changes:
        return Titles.RESPELLED
    only_adds = not any(removed for removed, _ in changes) and (is_similar or len(changes) <= 2)
    if only_adds or short.letters in long.letters:
        return Titles.EXTENDED
    return Titles.SIMILAR if is_similar else Titles.DIFFERENT


def _changes(a: list[str], b: list[str]) -> list[tuple[list[str], list[str]]]:
    """The stretches of words in which two titles differ."""
    a, b = ([_NUMERALS.get(word, word) for word in words] for words in (a, b))
    changes, end_a, end_b = [], 0, 0
    for block in Indel.opcodes(a, b).as_matching_blocks():
        if (block.a, block.b) != (end_a, end_b):
            changes.append((a[end_a : block.a], b[end_b : block.b]))
        end_a, end_b = block.a + block.size, block.b + block.size
    return changes


def _is_respelling(a: list[str], b: list[str]) -> bool:
    """A slip of one letter, British for American, or a small word more or less."""
    if not (a and b):
        return _SMALL_WORDS.issuperset(a + b)
    one, other = "".join(a), "".join(b)
    if one == other or {one, other} <= _SMALL_WORDS:
        return True
    if _DIGITS.findall(one) != _DIGITS.findall(other):
        return False
    if min(len(one), len(other)) < 5:  # one letter tells Iran from Iraq, and cats from rats
        return len(one) > 2 and one.removesuffix("s") == other.removesuffix("s")
    # Opposites differ at their start: typical and atypical, micro and macro.
    starts = {_LIGATURE.sub("e", text)[:2] for text in (one, other)}
    if len(starts) > 1:
        return False
    is_spaced = max(map(len, a + b)) > 1
    return is_spaced and OSA.distance(one, other) <= max(len(a), len(b))


def is_reworded(a: Reference, b: Reference) -> bool:
    """Whether the titles differ without one naming another subject, as "adults" for "children"."""
    for one, other in _changes(a.words, b.words):
        is_replaced = set(one) - _SMALL_WORDS and set(other) - _SMALL_WORDS
        texts = "".join(one), "".join(other)
        # Opposites differ at their start: male and female, hypo and hyper, pre and post.
        is_variant = texts[0][:4] == texts[1][:4]
        if is_replaced and not (is_variant or _is_respelling(one, other)):
            return False
    return True


def are_parts(a: Reference, b: Reference) -> bool:
    """Whether the titles number or letter their works differently, as "part 1" and "part 2" do."""
    for one, other in _changes(a.words, b.words):
        marks = [_marks(one), _marks(other)]
        if all(marks) and marks[0] != marks[1] and "".join(one) != "".join(other):
            return True
    return False


def are_opposites(a: Reference, b: Reference) -> bool:
    """Whether one title only adds a word such as "non" somewhere."""
    changes = _changes(a.words, b.words)
    return any(len(one + other) == 1 and {*one, *other} <= _NEGATIONS for one, other in changes)


def _marks(words: list[str]) -> list[str]:
    return re.findall(r"\d+|\b[a-e]\b", " ".join(words))


def n_shared_words(a: Reference, b: Reference) -> int:
    """The number of telling words that both titles have, however they are spaced.

    A regular column may have the journal's name in its title, which tells nothing.
    """
    shared = set(a.words) if a.letters == b.letters else {*a.words} & {*b.words}
    if a.journal_words and " ".join(a.journal_words) in a.title and "editor" in a.title:
        shared -= set(a.journal_words)
    return n_telling(shared)


def equal(a: str, b: str) -> Agreement:
    return a == b if a and b else None


def authors(a: Reference, b: Reference) -> Agreement:
    """Lists agree if the shorter one is mostly in the longer, and a first author is in both."""
    if not (a.names and b.names):
        return None
    if a.authors == b.authors:
        return True
    short, long = sorted((a.names[:12], b.names[:12]), key=len)
    found = [_is_among(name, long) for name in short]
    if 2 * sum(found) >= len(found) and (found[0] or _is_among(long[0], short)):
        return True
    in_other_scripts = min(a.names[0].words).isascii() != min(b.names[0].words).isascii()
    return None if in_other_scripts or a.is_by_a_group != b.is_by_a_group else False


def is_one_team(a: Reference, b: Reference) -> bool:
    """Whether both name the very same authors, in the same order."""
    is_alike = (_is_among(one, [other]) for one, other in zip(a.names, b.names, strict=True))
    return len(a.names) == len(b.names) and all(is_alike)


def _is_among(name: Name, names: list[Name]) -> bool:
    """Some databases swap surnames and first names, but a shared first name is not enough."""
    if any(name.surname & other.words or other.surname & name.words for other in names):
        return True
    return any(
        OSA.distance(one, other) <= 1 or one in other or other in one
        for one in name.surname
        for other in chain.from_iterable(each.surname for each in names)
        if min(len(one), len(other)) > 4
    )


def journals(a: Reference, b: Reference) -> Agreement:
    """Names agree if one abbreviates the other, or only adds a subtitle to it."""
    if not (a.journal_words and b.journal_words):
        return None
    short, long = sorted((a.journal_words, b.journal_words), key=len)
    if all(map(_abbreviates, short, long)):
        return len(short) > 1 or len(long) == 1 or None
    if (
        "".join(short) == "".join(long)
        or _is_acronym(short[0], long)
        or _is_acronym(long[0], short)
    ):
        return True
    rest = iter(long)
    is_within = all(any(_abbreviates(word, other) for other in rest) for word in short)
    is_misspelled = Indel.normalized_similarity("".join(short), "".join(long)) >= 0.9
    return None if is_within or is_misspelled else False


def _is_acronym(word: str, words: list[str]) -> bool:
    return len(word) > 2 and "".join(each[0] for each in words).startswith(word)


def issues(a: Reference, b: Reference) -> Agreement:
    """One supplement can be "13 Suppl" here and "Suppl 1" there."""
    agree = equal(a.issue_number, b.issue_number)
    is_unclear = _are_shifted(a, b) or (a.is_meeting_abstract and b.is_meeting_abstract)
    return agree or (None if is_unclear else agree)


def volumes(a: Reference, b: Reference) -> Agreement:
    """Some databases give the year for a volume that they do not know."""
    agree = equal(a.volume_number, b.volume_number)
    return agree or (None if a.volume == a.year or b.volume == b.year else agree)


def _abbreviates(one: str, other: str) -> bool:
    """As "natl" does "national"."""
    short, long = sorted((one, other), key=len)
    return short[0] == long[0] and Indel.distance(short, long) == len(long) - len(short)


def pages(a: Reference, b: Reference) -> Agreement:
    if not (a.page_range and b.page_range):
        return None
    (first_a, last_a), (first_b, last_b) = a.page_range, b.page_range
    if first_a == first_b:
        return True
    # An article that is known by a number, or is not yet in an issue, has its pages from 1.
    from_one = first_a == 1 < last_a or first_b == 1 < last_b
    overlap = (first_a <= last_b and first_b <= last_a) or last_a == last_b
    numbered = (a.has_article_number and b.is_long) or (b.has_article_number and a.is_long)
    return None if from_one or overlap or numbered or _are_shifted(a, b) else False


def follow_each_other(a: Reference, b: Reference) -> bool:
    """Whether one starts where the other has ended, as the parts of a paper do."""
    if not (a.page_range and b.page_range and a.is_long and b.is_long):
        return False
    (_, end), (start, _) = sorted((a.page_range, b.page_range))
    return start == end + 1


def _are_shifted(a: Reference, b: Reference) -> bool:
    """Whether a faulty import has made one's volume its issue, and its issue its page."""
    if a.volume:
        a, b = b, a
    return not a.volume and (a.issue_number, a.pages) == (b.volume_number, b.issue_number)


def abstracts(a: Reference, b: Reference) -> Agreement:
    """Texts agree if nearly all words of the shorter are in the longer, which may add a notice."""
    if not (a.abstract and b.abstract):
        return None
    one, other = a.abstract_words, b.abstract_words
    if not (one and other):
        return None
    shared = len(one & other) / min(len(one), len(other))
    if shared >= 0.9:
        return True
    return False if shared < 0.7 else None


def is_one_text(a: Reference, b: Reference) -> bool:
    """Whether the abstracts are the same word for word, though one may be cut short."""
    one, other = a.abstract_words, b.abstract_words
    if one and other:
        return len(one & other) >= 0.97 * min(len(one), len(other))
    is_placeholder = len(a.abstract) < _SHORTEST_SUMMARY or _NO_ABSTRACT.search(a.abstract)
    return a.abstract == b.abstract and not is_placeholder
