"""Progress bars."""

from tqdm.auto import tqdm


class Stages:
    """Shows one bar for each stage of some work, within a `with` block, if `show` is true."""

    def __init__(self, show: bool) -> None:
        self.show = show
        self._stage = ""
        self._bar: tqdm | None = None

    def __enter__(self) -> "Stages":
        return self

    def __exit__(self, *_: object) -> None:
        self.show = False  # interrupted work may report once more
        self._close()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def report(self, stage: str, unit: str, done: int, total: int = 0, note: str = "") -> None:
        """Say how far a stage has come. A `total` of 0 is unknown; any other may change."""
        if not self.show:
            return
        if self._bar is None or stage != self._stage:
            self._close()
            self._stage = stage
            self._bar = tqdm(desc=stage, unit=" " + unit, total=total or None)
        self._bar.total = total or None
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(done - self._bar.n)
