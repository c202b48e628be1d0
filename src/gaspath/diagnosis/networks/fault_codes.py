"""The abrupt fault that a sample is classed as. A code from 0 up is the index of a faulty or missing sensor."""

from typing import Final

NO_FAULT: Final = -1
LEAK: Final = -2
WASH: Final = -3
UNEXPLAINED: Final = -4
NEW_REFERENCE: Final = -5  # a wash or an unexplained change has lasted, and is now the engine's condition
TOO_FEW_SENSORS: Final = -6  # two or more are missing or faulty
