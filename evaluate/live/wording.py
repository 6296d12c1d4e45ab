"""A verdict in plain words, and as a paragraph for the paper's methods section."""

import textwrap
from dataclasses import replace
from importlib.metadata import version

from ...stopping.learned.label_score import FALLBACKS
from .criterion import Criterion
from .verdict import Verdict

_GROUNDS = {
    "certain": "The target is met even if every unscreened record is an include.",
    "lift": "Includes came earlier than chance would have them, as the rule requires.",
    "bound": "A bound that holds however often it is checked shows that the target is met, "
    "provided that the order was random or better.",
}
_CAVEAT = (
    "The p-value is not corrected for repeated checks and assumes that the ranking is no worse "
    "than random, so it is not an exact guarantee."
)
_SCOPE = "Recall refers to the records that the searches found, and takes our decisions as correct."
_REVIEWERS = (
    "[State how many reviewers screened each record, whether they worked independently, and the "
    "screening tool with its version and settings.]"
)


def worded(verdict: Verdict, criterion: Criterion, rule_stops: bool) -> Verdict:
    v, rule = verdict, criterion.setting.rule
    test = f"p-value for recall below {percent(v.target)}"
    limit = f"{1 - ((v.evidence or {}).get('cmh_confidence') or v.confidence):.6g}"
    if fallback := _fallback(v, criterion):
        v = replace(v, warnings=[*v.warnings, fallback])
    if criterion.is_cmh or fallback:
        lines = [f"The {test} is {_p(v.p_value)}; stopping needs less than {limit}."]
    else:
        figures = (f"{n} = {x:.4g}" for n, x in (v.evidence or {}).items() if x is not None)
        lines = [
            f"{rule.key} says {'stop' if rule_stops else 'continue'} ({', '.join(figures)}).",
            f"For comparison, CMH's {test} is {_p(v.p_value)}.",
        ]
    if v.ground:
        lines.append(_GROUNDS[v.ground])
    elif rule_stops:
        lines.append(
            "That is not enough: the order shows no clear lift (includes coming earlier than by "
            "chance), and without lift the rule often stops too early."
        )
    lines.append(_claim(v, "" if criterion.is_default_rule or fallback else " by unbiased CMH"))
    if not v.ground:
        lines.append(_outlook(v))
    if criterion.is_default_rule or fallback:
        about = [f"Rule: {v.method}. {_CAVEAT if v.ground != 'certain' else ''}"]
    else:
        about = [
            f"Rule: {v.method}. {rule.definition.splitlines()[0] if rule.definition else ''}",
            f"It assumes: {rule.assumes or 'Not declared.'}",
            f"Its guarantee: {rule.guarantee}",
        ]
    return replace(v, text=_text(v, lines, about), methods=_methods(v, criterion))


def worded_sample(verdict: Verdict, seed: str, size: int, n_hits: int) -> Verdict:
    v = verdict
    n_left = v.n_total - v.n_screened + size
    sample = (
        f"a simple random sample of {size:,} of the {n_left:,} unscreened records (seed {seed}), "
        f"of which {n_hits:,} were included or left unresolved"
    )
    lines = [
        f"That includes {sample}.",
        f"The p-value for recall below {percent(v.target)} is {_p(v.p_value)}; stopping needs "
        f"less than {1 - v.confidence:.9g}.",
        _claim(v),
    ]
    about = [
        "Rule: one hypergeometric test of a random sample. It holds if the size and seed were "
        "fixed beforehand and this is the only look; every further sample adds to the risk."
    ]
    methods = (
        f"{_REVIEWERS} To decide whether to stop screening, we screened {sample}. A one-sided "
        f"hypergeometric test of the hypothesis that recall was below {percent(v.target)}, run in "
        f"{_program()}, gave p = {_p(v.p_value)}. {_outcome(v)} The test assumes that the "
        f"sample's size and seed were fixed beforehand and that it was the only one. {_SCOPE}"
    )
    return replace(v, text=_text(v, lines, about), methods=methods)


def percent(share: float) -> str:
    return f"{100 * share:.9g}%"


def _fallback(v: Verdict, criterion: Criterion) -> str:
    reason = (v.evidence or {}).get("fallback")
    if criterion.setting.rule.key != "CALIBRATED" or not reason:
        return ""
    return f"CALIBRATED fell back to CMH's hypergeometric test, because {FALLBACKS[int(reason)]}."


def _program() -> str:
    return f"tarstop {version('tarstop')}"


def _p(p_value: float) -> str:
    return f"{p_value:.3g}"


def _text(v: Verdict, findings: list[str], about: list[str]) -> str:
    run = "" if v.run_of_excludes is None else f" Excludes in a row: {v.run_of_excludes:,}."
    counts = f"Screened {v.n_screened:,} of {v.n_total:,} records and included {v.n_included:,}."
    blocks = (
        ["STOP: you can stop screening." if v.ground else "CONTINUE: keep screening."],
        [counts + run, *findings],
        [f"Warning: {warning}" for warning in v.warnings],
        about,
        v.notes,
    )
    return "\n\n".join(
        "\n".join(textwrap.fill(line, 100, break_on_hyphens=False) for line in block if line)
        for block in blocks
        if block
    )


def _claim(v: Verdict, source: str = "") -> str:
    if v.recall_lower is None:
        return "No include has been found, so no recall can be claimed."
    return (
        f"At {percent(v.confidence)} confidence, a recall of at least {percent(v.recall_lower)} "
        f"can be claimed{source}."
    )


def _outlook(v: Verdict) -> str:
    n_left = v.n_total - v.n_screened
    if v.n_more_excludes == n_left:
        return f"No run of excludes allows stopping before the last record ({n_left:,} left)."
    return f"You could stop after {v.n_more_excludes:,} more excludes in a row, of {n_left:,} left."


def _outcome(v: Verdict) -> str:
    counts = f"{v.n_screened:,} of {v.n_total:,} records ({v.n_screened / v.n_total:.1%})"
    sentences = [
        f"The criterion was {'met' if v.ground else 'NOT met'} after we had screened {counts} and "
        f"included {v.n_included:,}."
    ]
    if v.ground:
        sentences.append(f"The other {v.n_total - v.n_screened:,} records were not screened.")
    if v.recall_lower is not None:
        sentences.append(
            f"The lower bound on recall at {percent(v.confidence)} confidence was "
            f"{percent(v.recall_lower)}."
        )
    if v.n_priors:
        sentences.append(f"These counts leave out {v.n_priors:,} records labelled beforehand.")
    if v.n_unresolved:
        sentences.append(f"{v.n_unresolved:,} unresolved records were counted against stopping.")
    return " ".join(sentences)


def _methods(v: Verdict, criterion: Criterion) -> str:
    rule = criterion.setting.rule
    if criterion.is_default_rule:
        criterion_text = (
            f"the hypergeometric test of {rule.citation}, with a recall target of "
            f"{percent(v.target)} and {percent(v.confidence)} confidence (p = {_p(v.p_value)})."
        )
        limits = _CAVEAT
    else:
        criterion_text = f"the rule {v.method}" + f" ({rule.citation})" * bool(rule.citation) + "."
        limits = (
            f"The rule's assumption: {rule.assumes or 'Not declared.'} Its guarantee: "
            f"{rule.guarantee} The bound on recall is from the unbiased hypergeometric test, "
            "which is not corrected for repeated checks and is not an exact guarantee."
        )
    if fallback := _fallback(v, criterion):
        limits = f"{fallback} That gave p = {_p(v.p_value)}. {_CAVEAT}"
    order = f"The order of screening was taken from {v.order}." if v.order else ""
    sentences = (
        _REVIEWERS,
        f"We used {_program()} to decide when to stop screening, by {criterion_text}",
        order,
        _outcome(v),
        _GROUNDS.get(v.ground or "", ""),
        limits if v.ground != "certain" else "",
        _SCOPE,
    )
    return " ".join(filter(None, sentences))
