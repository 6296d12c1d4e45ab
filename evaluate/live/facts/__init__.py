"""The facts of a screening, established from any file by one set of tests.

CONTINUE may rest on inference. STOP rests only on facts that the format defines or the user states,
and that nothing in the file contradicts. So each step does one of three things with what it finds:
it takes the worst case, it adds a reading that must allow stopping too, or it leaves a question
that bars STOP until it is answered.
"""

from dataclasses import dataclass

from ....data.readers import ReadOptions, Records
from ....stopping.so_far import ScreeningSoFar
from . import additions, order, pool, screened, sheets, studies, unread
from .inquiry import Inquiry, Stated
from .readings import readings

__all__ = ["Facts", "Inquiry", "Stated", "establish", "who_was_screened"]


@dataclass(frozen=True)
class Facts:
    """The first reading is the screening as it stands. The others are hurdles to stopping."""

    readings: list[ScreeningSoFar]
    inquiry: Inquiry


def who_was_screened(records: Records, options: ReadOptions, stated: Stated) -> Inquiry:
    """The facts that do not depend on the order: the pool, and the state of each record."""
    if not records.has_decisions:
        raise records.no_decisions()
    inquiry = Inquiry.of(records, options, stated)
    pool.drop_footers(inquiry)
    studies.merge_rows_of_one_record(inquiry)
    screened.weigh_votes(inquiry)
    pool.count_absent(inquiry)
    screened.mark_priors(inquiry)
    unread.undo_unread_excludes(inquiry)
    screened.find_unresolved(inquiry)
    screened.compare_with_stated(inquiry)
    sheets.compare_other_sheets(inquiry)
    return inquiry


def establish(records: Records, options: ReadOptions, stated: Stated) -> Facts:
    inquiry = who_was_screened(records, options, stated)
    order.examine(inquiry)
    additions.find_last_addition(inquiry)
    return Facts(readings(inquiry), inquiry)
