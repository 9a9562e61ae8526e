"""How sure a share of successes is."""

from scipy.stats import binomtest


def wilson_interval(successes: int, trials: int) -> list[float]:
    """Return the 95% interval's two ends."""
    if not trials:
        return [0.0, 1.0]
    interval = binomtest(successes, trials).proportion_ci(0.95, "wilson")
    return [round(float(end), 4) for end in interval]
