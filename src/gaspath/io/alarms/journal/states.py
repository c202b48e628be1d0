"""Which lines of a journal raise an alarm, which end one, and which do neither."""

import re
from collections.abc import Mapping, Sequence
from enum import IntEnum
from fnmatch import translate

import polars as pl

from gaspath.domain.errors import InputError
from gaspath.io.wording import listed


class AlarmChange(IntEnum):
    ACTIVE = 0
    CLEARED = 1
    OTHER = 2  # acknowledgements, shelving and the like
    UNSAID = 3


# In order of precedence: "ACK_RTN" is a return, and "ACK_ALM" only an acknowledgement.
_WORDS = {
    AlarmChange.CLEARED: "cleared clear clr rtn return returned normal nr ok off out outgoing inactive inact reset "
    "went gone going recovered false -",
    AlarmChange.OTHER: "ack acked ackn acknowledge acknowledged acknowledgement acknowledgment shelve shelved unshelve "
    "unshelved suppress suppressed unsuppressed disable disabled enable enabled comment silenced",
    AlarmChange.ACTIVE: "active act activated alarm alm on in incoming raised set came come coming cfn true new + "
    "unack unacked unacknowledged",
}
_CHANGES = {change: frozenset(words.split()) for change, words in _WORDS.items()}
_STATE_WORDS = frozenset({"to", "unack"}).union(*_CHANGES.values())
_CONDITION = re.compile(r"(pv)?((h|hi|high){1,3}|(l|lo|low){1,3}|dev\w*|roc|rate|bad\w*|offnrm|trip\w*|fault|fail\w*)")


def is_code(state: str) -> bool:
    return re.fullmatch(r"-?\d+(\.0+)?", state) is not None


def is_condition(text: str) -> bool:
    return bool(_CONDITION.fullmatch(re.sub(r"[\W_]", "", text.casefold())))


def read_state(text: str) -> tuple[AlarmChange, str]:
    """The change that a cell names, and what is left of it, such as the "H" of "H NR"."""
    text = re.sub(r"(OFF|NOT)[ _-](NORMAL|OK)", "OFFNRM", text.upper())  # an alarm, though each word alone is a return
    words = re.findall(r"\d+\.\d+|[^\W_]+|^[+-]$", text)
    said = {word.casefold() for word in words}
    if is_code(text):
        return AlarmChange.UNSAID, ""
    change = next((change for change, known in _CHANGES.items() if said & known), AlarmChange.UNSAID)
    return change, " ".join(word for word in words if word.casefold() not in _STATE_WORDS)


def matching(pattern: str, names: Sequence[str]) -> list[str]:
    """The names that equal a pattern, or fit it as a shell would, whatever their case."""
    fits = re.compile(translate(pattern), re.IGNORECASE).match
    return [name for name in names if fits(name) or name.casefold() == pattern.casefold()]


def with_states(
    lines: pl.DataFrame, active: Sequence[str], cleared: Sequence[str], known: Mapping[str, AlarmChange]
) -> pl.DataFrame:
    """Add the change that each line's state names, and any condition that it carries.

    `known` are the states of the system that wrote the journal. The column `presumed` marks a 1 or 0 that nothing
    explains: `check_ones_and_zeros` must bear it out.
    """
    states = lines["state"].unique(maintain_order=True).to_list()
    meaning = {state: (known[state], "") if state in known else read_state(state) for state in states}
    returns = {rest for change, rest in meaning.values() if change == AlarmChange.CLEARED and rest}
    for state, (change, rest) in meaning.items():
        if change == AlarmChange.UNSAID and (rest in returns or is_condition(rest)):
            meaning[state] = AlarmChange.ACTIVE, rest
    for change, patterns in ((AlarmChange.ACTIVE, active), (AlarmChange.CLEARED, cleared)):
        meaning |= {state: (change, "") for pattern in patterns for state in matching(pattern, states)}
    presumed = []
    codes = {float(state): state for state in states if is_code(state)}
    if set(codes) <= {0, 1}:
        given = {code: meaning[state][0] for code, state in codes.items() if meaning[state][0] != AlarmChange.UNSAID}
        one_is_active = given.get(1) != AlarmChange.CLEARED and given.get(0) != AlarmChange.ACTIVE
        for code in codes.keys() - given.keys():
            meaning[codes[code]] = AlarmChange.ACTIVE if bool(code) == one_is_active else AlarmChange.CLEARED, ""
            presumed += [] if given else [codes[code]]
    if unclear := [state for state, (change, _) in meaning.items() if change == AlarmChange.UNSAID]:
        raise InputError(
            f"what does the state {listed(unclear)} mean? Name each with --active, --cleared or --leave-out, "
            "or name another column with --column state=NAME."
        )
    changes = pl.col("state").replace_strict({state: int(m[0]) for state, m in meaning.items()}, return_dtype=pl.Int8)
    rests = pl.col("state").replace_strict({state: m[1] for state, m in meaning.items()}, return_dtype=pl.String)
    return lines.with_columns(
        presumed=pl.col("state").is_in(presumed),
        change=changes,
        condition=pl.when(pl.col("condition") == "").then(rests).otherwise("condition"),
    )


def check_ones_and_zeros(changes: pl.DataFrame) -> None:
    """An alarm comes before it goes, so if 1 means active, most tags begin with it."""
    lines = changes.filter("presumed")
    firsts = lines.sort("time", maintain_order=True).unique(["unit", "tag", "condition"], keep="first")["change"]
    if len(firsts) and 2 * (firsts == AlarmChange.ACTIVE.value).sum() <= len(firsts):
        raise InputError("does the state 1 or 0 mean active? Many alarms begin with 0. Add --active 1, or --active 0.")


def ends_cut_short(states: pl.Series) -> bool:
    """Whether the last state is only the beginning of another line's."""
    last, earlier = states[-1], states[:-1]
    meaningless = read_state(last)[0] == AlarmChange.UNSAID and not (is_condition(last) or is_code(last))
    return meaningless and not (earlier == last).any() and bool(earlier.str.starts_with(last).any())


def with_suffixes(lines: pl.DataFrame) -> pl.DataFrame:
    """A line that repeats another's tag, with a word such as "NR" or "ACK" after it, is not a new alarm."""
    tags = set(lines["tag"].unique())
    stems, changes = {}, {}
    for tag in tags:
        if parts := re.fullmatch(r"(.*[^\s_.:])[\s_.:]+([^\W\d_]+)", tag[-200:]):
            stem, change = tag[:-200] + parts[1], read_state(parts[2])[0]
            if change in (AlarmChange.CLEARED, AlarmChange.OTHER) and (
                stem in tags or parts[2].upper() in ("NR", "RTN", "ACK")
            ):
                stems[tag], changes[tag] = stem, int(change)
    if not stems:
        return lines.with_columns(change=pl.lit(AlarmChange.ACTIVE.value, pl.Int8))
    said = pl.col("tag").replace_strict(changes, default=AlarmChange.ACTIVE.value, return_dtype=pl.Int8)
    return lines.with_columns(change=said, tag=pl.col("tag").replace(stems))
