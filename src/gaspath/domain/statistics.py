"""Robust statistics, which a few wild readings do not move."""

SD_PER_MAD = 1.4826  # a normal variable's standard deviation over its median absolute deviation
