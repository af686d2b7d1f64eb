"""Counts each auction's bids, and reports every tenth. in_pyflink.py has the same."""

from typing import Any

import weir


class EveryTenth(weir.Process):
    input = {"auction": int, "bidder": int, "price": int}
    output = {"auction": int, "bids": int}
    bids = weir.ValueState[int]()

    def on_row(self, bid: dict[str, Any], context: weir.Context) -> None:
        self.bids.value = bids = (self.bids.value or 0) + 1
        if bids % 10 == 0:
            context.emit((bid["auction"], bids))
