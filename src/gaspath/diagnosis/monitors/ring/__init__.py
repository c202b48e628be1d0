"""Hot and cold spots, and faulty thermocouples, in a ring round the gas path (docs/ring.md).

`monitor` averages the rows to hours and gives them to `decision`. That runs the compiled `loop` until a test of
`detection` alarms or an open fault needs a review, acts on it, and goes on.

probe
    One thermocouple, by its index round the ring.
streak
    The bell-shaped change round the ring that one combustor leaves. A finding calls it a hot or cold spot.
swirl
    The angle by which the turbine has turned the gas on its way to the ring. It changes with load.
pattern
    How a healthy ring's readings differ from their mean. It is a fixed *reference* plus a slow *wander*.
size
    A fault's change at its centre, in K at the baseline's usual temperature rise. Names in `_k` are not so scaled.
"""
