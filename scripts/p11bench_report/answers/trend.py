"""Is a source getting slower from run to run?"""

from collections.abc import Sequence

from .. import units, words
from ..charts import LineChart
from ..creep import FEWEST_RUNS, Course
from ..document import Answer, Opening, Paragraph
from ..grouping import distinct, group_by
from ..history import History, Track
from ..sections.trend import track_line, trend_chart
from .alerts import alerts
from .trust import named, setup_notes
from .wording import Names

_MOST_LINES = 4


def _moved(track: Track) -> str:
    """Such as "throughput fell by 11.5%"."""
    change = words.percentages(*track.trend.ratio)[0]
    return f"{track.figure_label} {'fell' if change[0] == '-' else 'rose'} by {change[1:]}" + (
        "" if track.subject.work else " on average")


def _where(names: Names, track: Track) -> str:
    work = track.subject.work
    return f"{names.task(work)} at {track.load_label}" if work else "all its cases together"


def _detail(names: Names, track: Track) -> str:
    first, last = track.counted[0], track.readings[-1]
    if track.trend.course is Course.FAILING:
        return (f"For {_where(names, track)}, {track.figure_label} was {last.text} on "
                f"{last.date:%Y-%m-%d}. The latest run tried it, and got no figure.")
    change, interval = words.percentages(*track.trend.ratio)
    form = "%Y-%m-%d" + (" at %H:%M" if first.date.date() == last.date.date() else "")
    return (f"For {_where(names, track)}, {track.figure_label} changed by {change}"
            + (f" (95% interval: {interval})." if track.trend.ratio.interval else ".")
            + (f" It was {first.text} on {first.date:{form}}, and {last.text} on "
               f"{last.date:{form}}." if track.subject.work else ""))


def _ranked(own: Sequence[Track]) -> list[Track]:
    """Flagged before the rest; then the source as a whole, throughput, and the worst."""
    return sorted(own, key=lambda track: (
        not track.trend.course.is_flagged, track.trend.course is not Course.FAILING,
        track.trend.course is Course.TOO_FEW_RUNS, track.subject.work is not None,
        track.figure_label == "p90 latency", -track.slowdown))


def _answer(history: History, names: Names, name: str, own: Sequence[Track]) -> Answer:
    lead, *others = _ranked(own)
    runs = f"{len(lead.counted)} runs"
    cases = [track for track in own if track.subject.work]
    flagged = [track for track in cases if track.trend.course.is_flagged]
    details = [_detail(names, track) for track in [lead, *others[:1]]
               if track is lead or track in flagged]
    if len(cases) > 1 and flagged:
        details.append(f"{len(flagged)} of its {len(cases)} figures are flagged."
                       if len(flagged) > 1 else f"1 of its {len(cases)} figures is flagged.")
    if lead.trend.course is Course.FAILING:
        return Answer(f"{name} now fails where it used to work.", details, "bad")
    if lead.trend.course is Course.CREEP:
        return Answer(f"{name} is creeping slower: {_moved(lead)} over {runs}.", details, "bad")
    if lead.trend.course is Course.DROP:
        return Answer(f"{name} got slower on {lead.readings[lead.trend.step_at].date:%Y-%m-%d}: "
                      f"{_moved(lead)}.", details, "bad")
    if lead.trend.course is Course.TOO_FEW_RUNS:
        return Answer(f"It takes {FEWEST_RUNS} usable runs to tell whether {name} is getting "
                      f"slower, and there are {len(lead.readings)}.", details, "warn")
    limit = f"{100 * history.threshold:g}%"
    unclear = [track for track in cases if history.has_ended(track)
               or track.trend.course in (Course.INCONCLUSIVE, Course.TOO_FEW_RUNS)]
    details += [_detail(names, track) for track in sorted(unclear, key=lambda each: -each.slowdown)
                [:1] if track is not lead and track.slowdown > history.threshold]
    # A fall this large is the news, even if few runs cannot confirm it.
    if lead.slowdown > history.threshold * (1 if words.shows_difference(lead.trend.ratio) else 2):
        return Answer(f"{name} may be getting slower: {_moved(lead)} over {runs}. It takes more "
                      "runs to tell that from scatter.", details, "warn")
    if lead.trend.course is Course.INCONCLUSIVE:
        return Answer(f"No creep was found in {name} over {runs}, but none is ruled out.",
                      [*details, "The runs scatter too much. More of them would help."], "warn")
    headline = (f"{name} has got faster: {_moved(lead)} over {runs}."
                if lead.trend.course is Course.IMPROVED
                else f"{name} has not slowed by more than {limit} over {runs}.")
    if not unclear:
        return Answer(headline, details, "good")
    return Answer(f"{headline} For {len(unclear)} of its {units.counted(len(cases), 'figure')}, "
                  "a slowdown is not ruled out.",
                  [*details, "Those scatter too much, have too few runs, or are missing from the "
                             "latest."], "warn")


def _chart(history: History, names: Names, leads: Sequence[Track]) -> LineChart:
    drawn = [track for track in leads if track.subject.figure == leads[0].subject.figure]
    return trend_chart(
        history, leads[0], "Each bar is the 95% interval of one run, from the scatter of them all."
        if any(track.trend.scatter for track in drawn) else "Too few runs for an interval.",
        [track_line(track, f"{track.source_label}, {_where(names, track)}")
         for track in drawn[:_MOST_LINES]])


def _trust(history: History) -> list[Paragraph]:
    changes = history.setup_changes()
    texts = distinct(f"{change.what} went from {change.before} to {change.after} on "
                     f"{history.dates[source.run]:%Y-%m-%d}" for source, change in changes)
    causes = distinct("this machine was busy" if point.disturbance
                      else "--max_rate held the load back" for point in history.left_out)
    ended = [track for track in history.tracks
             if history.has_ended(track) and track.trend.course is not Course.FAILING]
    return [*(Paragraph(text, "warn") for text, applies in (
        (f"The set-up changed along the way: {'; '.join(texts[:2])}"
         + (f"; and {len(texts) - 2} more." if len(texts) > 2 else "."), texts),
        (f"{units.counted(len(history.left_out), 'reading')} of "
         f"{named(point.case.series.source for point in history.left_out)} could not be used, "
         f"since {' or '.join(causes)}.", history.left_out),
        (f"{units.counted(len(ended), 'figure')} had no reading in the latest run.", ended),
    ) if applies), *map(Paragraph, setup_notes(history.study)), Paragraph(
        f"A change is flagged if it is over {100 * history.threshold:g}% and beyond the scatter "
        "between runs. Its cause may be this machine or the network, as well as the source.")]


def trend_opening(history: History) -> Opening:
    names = Names(history.study)
    by_source = group_by(_ranked(history.overall + history.tracks),
                         lambda track: track.subject.source)
    return Opening(alerts(history.study),
                   [_answer(history, names, name, own) for name, own in by_source.items()],
                   _chart(history, names, [own[0] for own in by_source.values()]), _trust(history))
