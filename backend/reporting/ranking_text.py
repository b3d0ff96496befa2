"""The conclusion of a ranking, and its reasons, as sentences."""

from collections.abc import Iterator, Mapping

from ..stats.system_ranking import PairedDifference, SystemRanking

MIN_BITRATE_ADVANTAGE = 1.2
MAX_SOURCES_FOR_PRIOR_NOTE = 10  # beyond this count, the prior has little effect
MAX_LISTED_SYSTEMS = 20
MIN_PRIOR_FOR_TWO_DECIMALS = 0.05  # a metric such as SSIM varies less


def format_value(value: float | None, spec: str) -> str:
    return "–" if value is None else format(value, spec).replace("-", "−")


def format_range(low: float | None, high: float | None, spec: str) -> str:
    return "–" if low is None else f"{format_value(low, spec)} to {format_value(high, spec)}"


def write_headline(ranking: SystemRanking) -> str:
    leader = ranking.systems[0]
    if ranking.rivals:
        return f"{leader} can't be told apart from {' or '.join(ranking.rivals)}."
    return f"{leader} is the best{' at equal bitrate' if ranking.is_equal_bitrate else ''}."


def explain_ranking(
    ranking: SystemRanking,
    differences: Mapping[tuple[str, str], PairedDifference],
    prior_std: float,
) -> list[str]:
    """Return the reasons for the headline. `differences` and `prior_std` are in the units that are shown."""
    leader, runner_up = ranking.systems[0], (ranking.rivals or ranking.systems[1:])[0]
    notes = []
    if difference := differences.get((leader, runner_up)):
        notes.append(" ".join(_explain_difference(ranking, difference, prior_std)))
    else:
        notes.append(f"{leader} and {runner_up} share no source, so they can't be compared directly.")
    if neighbors := [f"{a} and {b}" for a, b in ranking.inseparable_neighbors if a != leader]:
        notes.append(f"These can't be told apart: {'; '.join(neighbors)}.")
    return notes


def _explain_difference(ranking: SystemRanking, row: PairedDifference, prior_std: float) -> Iterator[str]:
    tie_count = row.sources - row.wins - row.losses
    if row.uncorrected_low is None:
        yield "One source is too few to say how systems compare in general."
    elif tie_count == row.sources:
        yield f"{row.system} and {row.other} score the same on all {row.sources} sources."
        return
    else:
        ties = f" and equal on {tie_count}" if tie_count else ""
        yield f"{row.system} is better than {row.other} on {row.wins} of {row.sources} sources{ties}."
        spec = "+z.2f" if prior_std >= MIN_PRIOR_FOR_TWO_DECIMALS else "+z.4f"
        interval = format_range(row.uncorrected_low, row.uncorrected_high, spec)
        relation = "includes 0" if ranking.rivals else "excludes 0"
        mean = format_value(row.difference, spec)
        yield f"The mean difference is {mean}, and its 95% interval, {interval}, {relation}."
        if ranking.rivals and row.sources <= MAX_SOURCES_FOR_PRIOR_NOTE:
            yield (
                f"A few sources can agree by chance, so the interval uses a prior: it assumes that the difference "
                f"varies between sources by {prior_std:.2g}, and counts that as one more source."
            )
    if count := ranking.additional_sources_needed:
        yield f"If the difference holds, about {count} more source{'s' if count > 1 else ''} would decide it."
    elif ranking.rivals:
        yield "At this difference, more sources are unlikely to decide it."


def describe_bitrate_advantage(ranking: SystemRanking) -> str | None:
    """Return a caveat if the leader may lead only because it spends more bits."""
    first, second = ranking.standings[:2]
    if ranking.is_equal_bitrate or not (first.kilobits and second.kilobits):
        return None
    if (ratio := first.kilobits / second.kilobits) <= MIN_BITRATE_ADVANTAGE:
        return None
    advice = "Add overlapping rates" if ranking.ladders else "Add several rates of each source"
    return (
        f"{first.system} has {ratio:.1f} times the bitrate of {second.system}. "
        f"{advice} to compare them at equal bitrate."
    )


def explain_exclusions(ranking: SystemRanking, scored_systems: set[str]) -> Iterator[str]:
    """Yield a note for each kind of data that the ranking could not use."""
    if excluded := sorted(scored_systems - set(ranking.systems))[:MAX_LISTED_SYSTEMS]:
        reason = "no bitrates that overlap the others'" if ranking.is_equal_bitrate else "no source in common"
        yield f"Left out, because they have {reason}: {', '.join(excluded)}."
    for standing in ranking.standings:
        shared_count = sum({standing.system, ranking.reference} <= set(ladders) for ladders in ranking.ladders.values())
        if standing.system != ranking.reference and standing.bd_rate_sources < shared_count:
            yield (
                f"The BD-rate of {standing.system} counts {standing.bd_rate_sources} of {shared_count} sources. On the "
                f"others, its range of quality overlaps that of {ranking.reference} too little: add more rates."
            )
