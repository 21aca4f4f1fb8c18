"""One line for each measured figure, beside its target."""

import sys


class Report:
    def __init__(self, title: str) -> None:
        print(f"\n{title}", flush=True)
        self.misses = 0

    def at_most(self, what: str, value: float, target: float, unit: str = "") -> None:
        self._line(what, value, unit, f"at most {target:g}", value <= target)

    def at_least(self, what: str, value: float, target: float, unit: str = "") -> None:
        self._line(what, value, unit, f"at least {target:g}", value >= target)

    def finish(self) -> None:
        sys.exit(1 if self.misses else 0)

    def _line(self, what: str, value: float, unit: str, target: str, met: bool) -> None:
        self.misses += not met
        print(f"  {'met ' if met else 'MISS'}  {what}: {value:,.5g}{unit} ({target})", flush=True)
