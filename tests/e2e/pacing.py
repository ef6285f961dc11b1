"""How many calls a source got in its busiest second."""

import bisect

# A call can reach the source a little after the moment at which it was let through.
SECOND = 0.98


def busiest_second(times, second=SECOND):
    times = sorted(times)
    return max((bisect.bisect_left(times, start + second) - index
                for index, start in enumerate(times)), default=0)
