"""A case's figures as a Markdown table."""

from dataclasses import dataclass, field

COLUMNS = ("What", "Measured", "Ratio", "Goal", "Met")


@dataclass
class Goal:
    text: str
    met: bool


def at_most(value, limit, unit):
    return Goal(f"at most {limit:g}{unit}", value <= limit)


def at_least(value, limit, unit):
    return Goal(f"at least {limit:g}{unit}", value >= limit)


def seconds(value):
    return f"{value:.2f} s"


@dataclass
class Table:
    caption: str
    rows: list = field(default_factory=list)

    def add(self, what, measured, ratio="", goal=None):
        verdict = (goal.text, "yes" if goal.met else "**no**") if goal else ("", "")
        self.rows.append((what, measured, ratio, *verdict))

    def time(self, what, timing, most=None):
        self.add(what, seconds(timing.seconds), goal=most and at_most(timing.seconds, most, " s"))

    def speed(self, what, theirs, ours, least=None):
        """A row for something that inbound is to beat."""
        ratio = theirs / ours
        goal = least and at_least(ratio, least, "x")
        self.add(what, seconds(theirs), f"inbound is {ratio:.2f}x as fast", goal)

    def cost(self, what, theirs, ours, most=None):
        """A row for something that inbound is to stay close to."""
        ratio = ours / theirs
        goal = most and at_most(ratio, most, "x")
        self.add(what, seconds(theirs), f"inbound takes {ratio:.2f}x", goal)

    def memory(self, what, timing, most=None):
        own, total = timing.peak / 1e6, timing.peak_with_children / 1e6
        self.add(f"{what}, peak RSS", f"{own:.0f} MB", goal=most and at_most(own, most, " MB"))
        if total:  # a very short run ends before the first sample
            goal = most and at_most(total, most, " MB")
            self.add(f"{what}, peak PSS with its content workers", f"{total:.0f} MB", goal=goal)

    def __str__(self):
        lines = [COLUMNS, ["---"] * len(COLUMNS), *self.rows]
        return f"{self.caption}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)
