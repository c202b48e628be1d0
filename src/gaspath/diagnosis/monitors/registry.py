"""The monitors that the fold runs, in this order."""

from gaspath.diagnosis.monitors.back_pressure import BackPressureMonitor
from gaspath.diagnosis.monitors.computed import FormulaMonitor
from gaspath.diagnosis.monitors.dead import DeadMonitor
from gaspath.diagnosis.monitors.inlet_filter import FilterMonitor
from gaspath.diagnosis.monitors.modes import ModeMonitor
from gaspath.diagnosis.monitors.performance.monitor import PerformanceMonitor
from gaspath.diagnosis.monitors.redundancy import Redundancy
from gaspath.diagnosis.monitors.ring.monitor import RingMonitor
from gaspath.diagnosis.monitors.virtual_check import VirtualCheck
from gaspath.diagnosis.monitors.wear import WearMonitor

AnyMonitor = (
    WearMonitor
    | FilterMonitor
    | PerformanceMonitor
    | BackPressureMonitor
    | ModeMonitor
    | DeadMonitor
    | FormulaMonitor
    | VirtualCheck
)
AnyValidator = RingMonitor | Redundancy  # these run ahead of the gas path analysis
