"""The tracker's priors and thresholds. They are for contributors; users have nothing to tune.

Unless a comment says otherwise, a size is a fraction: of an engine's factor, or of a signal's scale. A spread is a
standard deviation. A tolerance is a signal's (calibration/instruments.py). docs/tracker.md has the equations.
"""

from dataclasses import dataclass

MONTH, YEAR = 720.0, 8760.0  # hours
LONG_RUN = 1000.0  # running hours, in which slow changes are stated
SHORT_RUN = 100.0  # likewise for the changes of an open fault


@dataclass(frozen=True)
class Pace:
    """Spreads for one kind of wear."""

    rate: float  # in a running hour
    rate_change: float  # within LONG_RUN
    jitter: float  # of the severity itself, within LONG_RUN


@dataclass(frozen=True)
class Freedom:
    """The better a unit's sensors show its air flow, the less the prior need hold its wear."""

    turbine: float  # a turbine's share of its Pace
    across: float  # the slope within which wear lies about its usual direction


@dataclass(frozen=True)
class WearPrior:
    fouling: Pace = Pace(1.2e-5, 3e-6, 2e-4)  # some 3 % between washes
    erosion: Pace = Pace(4e-6, 1.2e-6, 2e-4)  # some 3 % a year, at a dusty site
    power_turbine_erosion: Pace = Pace(2e-6, 7e-7, 1e-4)  # it runs cooler
    with_flow_meter: Freedom = Freedom(1.0, 0.3)
    with_steady_gas: Freedom = Freedom(0.35, 0.2)  # the heat balance shows the flow
    with_neither: Freedom = Freedom(0.25, 0.12)
    steady_gas: float = 2e-3  # wander of the fuel flow in a month, below which it serves the heat balance
    unobservable: float = 0.1  # a turbine's share of its Pace if the sensors cannot determine it: 0.35 % a year
    unmetered_jitter: float = 6.0  # times fouling's without a flow meter, so that its bursts do not pass for erosion
    rate_memory: float = 10_000.0  # running hours in which a rate is forgotten
    unmetered_fouling_memory: float = 3000.0  # likewise; fouling levels off within months
    baseline_pace: float = 0.3  # share of each Pace in the baseline, which is chosen to be a quiet time
    baseline_foulings: tuple[float, ...] = (0.0, 1.0, 4.0)  # further Paces of fouling, of which its data choose one
    baseline_fouling_margin: float = 2.0  # log likelihood by which a slower one must lose
    before_baseline: float = 1500.0  # hours of wear that rows from before the baseline may show, either way
    sensitivity_error: float = 0.07  # of a severity: the error of generic maps that the filter cannot see
    furthest: float = 0.08  # a factor beyond which the engine model is not trusted to solve


@dataclass(frozen=True)
class WashPrior:
    share: float = 0.87  # of the fouling; what is left is in the rear stages
    spread: float = 0.004  # of what it recovers; more than was seen, if the baseline was not clean
    spread_share: float = 0.2  # added to that, of the fouling
    least: float = 0.003  # a smaller recovery is the fouling's own jitter
    usual_direction: float = 0.005  # the fouling at which its own direction weighs as much as the usual one
    most_scaled: float = 0.85  # share of the fouling whose uncertainty may go with it
    across: float = 0.05  # of its size: its spread across the usual direction
    shortest_cycle: float = 500.0  # hours; a shorter one says little about the pace of fouling
    first_pace: float = 2.0  # a rate that fell steadily began this many times its shortfall from the mean higher
    pace_spreads: tuple[float, float] = (0.5, 0.25)  # of the rate after it: shares of that rise, and of the Pace


@dataclass(frozen=True)
class ModelErrorPrior:
    """Generic maps are wrong, smoothly. Each entry is (power of the weather, power of the load, spread)."""

    maps: tuple[tuple[int, int, float], ...] = (
        *((1, 0, 8e-3), (0, 1, 5e-3)),
        *((2, 0, 4e-3), (1, 1, 3e-3), (0, 2, 3e-3)),
        *((3, 0, 1.5e-3), (2, 1, 1e-3), (1, 2, 1e-3), (0, 3, 1e-3)),
        (4, 0, 5e-4),
    )
    level: float = 3e-2  # of each sensor: a data sheet is no closer to a unit
    sensors: tuple[tuple[int, int, float], ...] = ((1, 0, 2.5e-3), (0, 1, 3e-3), (0, 2, 1e-3))  # what maps cannot do
    water: float = 3e-3  # of each factor, for 1 % of water in the air
    ambient_pressure: float = 1e-3  # for 3 kPa; similarity laws hold well
    others: float = 5e-3  # for the square of any other coordinate, and its products with weather and load
    others_slope: float = 1e-2  # for that coordinate itself
    lag: float = 3e-3  # of each sensor, for 20 K of recent warming: a quarter of its usual answer
    ageing: float = 0.03  # share of its spread by which a coefficient may move within LONG_RUN
    overhaul: float = 0.2  # the same at an overhaul
    sensitivity: float = 0.008  # of a sensor's response to wear, for each unit of severity
    resistance: float = 0.002  # of the last turbine's efficiency, for a doubled exhaust resistance: half its effect
    soak_hours: float = 2.0  # in which clearances and metal settle after a start
    soak: float = 0.008  # of a factor or a temperature just after a start
    soak_noise: float = 0.002  # each start's own part of that
    hidden_vanes: float = 0.003  # noise of each factor, in a sample whose vanes are not known
    unknown_heating: float = 1.0  # share of a warm inlet's heat that may be recirculated air's
    known_heating: float = 0.2  # the same where the baseline has shown that it is
    unfamiliar_inflation: float = 4.0  # times the spread of the model's error, where it has not been learnt
    most_inflated: float = 0.03  # spread of a factor's error; generic maps are not much further from any engine
    unfamiliar_leverage: float = 0.8  # at which that applies in full: the model's error over a sample's variance


@dataclass(frozen=True)
class SensorPrior:
    wander: float = 0.08  # in a month, as a share of the usual noise
    wander_memory: float = YEAR  # sensors are calibrated about yearly
    lasting_hours: float = 48.0  # noise that lasts this long in the baseline also has a part that lasts for months
    least_lasting: float = 0.02  # share of the noise's variance that is worth a state
    gas_noise_memory: float = 8.0  # hours; what lasts longer in the fuel flow is the gas
    stop_memory: float = 24.0  # hours in which the error of hidden vanes that are taken to be on their stop fades
    largest_noise: float = 5.0  # standard deviations; more of a driver's error is no noise
    replaced: float = 0.005  # how far a new sensor may read from the old one
    disturbed: float = 0.08  # tolerances by which declared work moves every sensor, calibrated or not
    span: float = 0.3  # of a step of a sensor's level: its change over the load's range, as a gain would have it
    # A restless signal's wander in a month is one of these, chosen by the baseline's likelihood.
    own_wanders: tuple[float, ...] = (3e-4, 1.5e-3, 3e-3, 6e-3, 1.5e-2)
    first_own_wander: float = 3e-3  # while the baseline's fouling is chosen
    own_wander_margin: float = 1.0  # log likelihood by which a smaller one must lose
    gas_memory: float = 4000.0  # hours; a supply of gas lasts
    formula_memory: float = 200.0  # hours; the other inputs of a computed temperature are weather
    pattern_memory: float = 500.0  # hours, for the pattern behind a mean of thermocouples
    resistance_wander: float = 0.1  # share of the exhaust's resistance in a month, as a boiler fouls
    hidden_resistance_wander: float = 0.02  # the same without the exhaust pressure, where nothing else would hold it


@dataclass(frozen=True)
class ModePrior:
    """Shares of an unlogged mode's size, unless said otherwise."""

    size: float = 0.3  # its error at first
    wander: float = 0.01  # in a month
    schedule: float = 0.15  # its change with load or humidity
    retuning: float = 0.1  # its change at an outage
    shape: float = 0.001  # of each factor while it is on: the error of the model's picture of it
    brief: float = 48.0  # hours; modes follow the daily course of load and weather
    recurrence: float = 120.0  # hours within which a brief change that returns may be a mode


@dataclass(frozen=True)
class FaultPrior:
    """How an open fault may move. Spreads are shares of its size, unless said otherwise."""

    shape: float = 0.06  # of its effect on each factor, about the model's
    wander: float = 0.03  # of a leak or an unexplained change, within SHORT_RUN
    offset_gain: float = 0.2  # its change with the load or, for the inlet's thermometer, the weather: a wrong gain
    offset_wander: float = 0.002  # of the signal's scale, within SHORT_RUN, so that it says next to nothing of wear
    offset_rate: float = 1e-4  # of that scale in an hour
    offset_rate_change: float = 2e-5  # within SHORT_RUN
    offset_rate_memory: float = 500.0  # hours


@dataclass(frozen=True)
class DetectionSettings:
    spans: tuple[int, ...] = (1, 2, 3, 5, 8, 12, 18, 27, 40)  # samples over which a step is looked for
    threshold: float = 17.0  # squared z-score; noise passes it every few weeks, which costs only an isolation
    end_threshold: float = 10.0  # the same where an open fault may have ended
    margin: int = 3  # samples before the detected onset that isolation also weighs
    # After a detection that came to nothing, the thresholds rise this far above it, lest it repeat at every sample.
    headroom: float = 1.2
    most_raised: float = 3.0  # times the thresholds


@dataclass(frozen=True)
class HypothesisPrior:
    """Logs of the chance that a change begins in a given hour: -9 is about once a year."""

    leak: float = -8.0
    wash: float = -9.0
    wash_in_stop: float = -2.0  # in a stop as a whole
    sensor: float = -8.5  # for each
    damage: float = -13.5  # for each direction
    back_pressure: float = -8.0
    mode: float = -10.0
    again: float = -6.5  # of a kind that is open, or has just come and gone
    end: float = -5.0  # faults last about a week
    most: float = -1.0  # however long a gap in the log
    vanes: float = -2.0  # added for the vanes, whose feedback seldom shifts while the engine runs
    # The sizes of those changes.
    engine_step: float = 0.025  # spread of a leak or of damage
    least_leak: float = 0.004  # a smaller one is the maps' error
    least_damage: float = 0.006  # likewise
    damage_ratios: tuple[float, ...] = (-4.0, -1.5, -0.5, 0.0)  # flow gained for efficiency lost: passages blocked
    opening_ratios: tuple[float, ...] = (0.5, 1.5, 4.0)  # a turbine's may also open
    slack: float = 0.1  # a change of the engine may also move each factor by this share of its size, as maps differ
    offset: float = 0.2  # spread within which a sensor's offset is fitted
    usual_offset: float = 0.7  # tolerances: the scale of Cauchy's law, by which it is weighed
    least_offset: float = 0.3  # tolerances
    input_slack: float = 0.03  # a large error of an input is far from linear
    resistance_step: float = 0.35  # share of the exhaust's resistance, or of the baseline's, as when a damper moves
    least_resistance_step: float = 0.05
    end_spread: float = 0.03  # of a fault's size, by which its end may differ from it
    input_end_spread: float = 0.12  # the same for an input: the model was linearised around its faulty value
    end_slack: float = 0.6  # of those spreads
    least_end: float = 0.5  # of its size; less is a change of the fault


@dataclass(frozen=True)
class RivalPrior:
    """The explanations that keep a fault from being raised lightly. Log chances are for a given hour."""

    glitch: float = -6.0
    glitch_sizes: tuple[float, ...] = (3.0, 10.0, 60.0)  # standard deviations of the noise
    least_glitch_noise: float = 1 / 3  # tolerances
    longest_glitch: int = 3  # samples; each further one costs a factor of e
    glitch_after_gap: float = 2.0  # the most that a gap adds to its log chance
    shift: float = -7.0  # of a small lasting shift of everything
    sensor_shift: float = 0.25  # tolerances
    wear_shift: float = 7e-4
    recalibration: float = -1.5  # log chance, in an outage as a whole
    recalibration_step: float = 1.3  # tolerances
    outage: float = 36.0  # hours; a shorter stop leaves no time for work on the instruments
    long_gap: float = 6.0  # hours in which a unit can be washed, or two things can happen
    erratic: float = -11.0
    least_scatter: float = 2.0  # tolerances
    surprising: float = 3.0  # a sample's mean squared innovation, from which scatter may have begun
    unexplained: float = -16.0
    unexplained_step: float = 6.0  # tolerances; below one, it is not raised
    partial_z: float = 3.0  # standard deviations from both levels, at which a sample holds only a part of a step
    fewest_after_partial: int = 2  # samples that show the new level; one could be a glitch


@dataclass(frozen=True)
class DecisionSettings:
    """Each rule is a list of (probability, samples since the onset); the first that is reached settles it."""

    step: tuple[tuple[float, int], ...] = ((0.97, 4), (0.8, 6), (0.0, 12))  # four outlast any glitch
    scatter: tuple[tuple[float, int], ...] = ((0.0, 8),)  # also for what is unexplained: it takes time to show
    glitch: tuple[tuple[float, int], ...] = ((0.8, 0), (0.0, 7))  # once it is over
    shift: tuple[tuple[float, int], ...] = ((0.95, 4),)
    shift_patience: int = 12  # samples of isolation after which a shift is taken anyway
    patience: int = 24  # the same for any best answer; a daily round of load and weather has then been seen
    idle: float = 0.1  # probability of no change, above which a glitch or a shift is not acted on
    # The probability that something lasting has happened, before it is acted on.
    sure: float = 0.998  # with some 50 isolations a year, a false finding in ten years
    sure_of_offset: float = 0.99  # it is followed unreported at first
    sure_of_end: float = 0.95
    # Which rivals a finding names.
    probable: float = 0.02
    fits_as_well: float = 2.0  # log likelihood within which a rival only lost for being rarer
    rarest: float = 9.0  # log odds beyond which even that one is not named
    least_shown: float = 0.002  # probability
    twins: float = 0.5  # probability that is shared among a leak and the sensors that look like it
    most_rivals: int = 4


@dataclass(frozen=True)
class RampSettings:
    generations: int = 3  # onsets from which each drift is followed, restarted in turn
    spacing: float = 280.0  # running hours between them; a drift takes some weeks to show
    # Log odds that each kind of drift begins in a generation.
    sensor: float = -8.0
    fouling: float = -3.0
    erosion: float = -5.0  # a turbine's pace changes more seldom than a compressor's
    odd_wear: float = -10.0  # across its usual direction
    unmetered_turbine: float = -4.0  # added without a flow meter, where a change of the gas looks the same
    # How far each may have gone by the time that it is found.
    along: float = 0.012
    across: float = 0.006
    offset: float = 3.0  # tolerances
    threshold: float = 6.0  # squared z-score below which no ramp is weighed
    possible: float = 0.2  # probability from which a sensor's drift is waited for, or no drift at all is believed
    sure: float = 0.99  # that some sensor drifts
    sure_which: float = 0.9  # that it is this one
    overwhelming: float = 15.0  # log odds at which the likeliest is blamed anyway
    least_offset: float = 0.5  # share of the least drift that is reported, from which it is followed
    oldest: float = 1200.0  # running hours for which a smaller one is waited for
    invisible: float = 0.1  # a sensor whose least drift is larger is not followed
    least_own_share: float = 0.02  # of a ramp's information that wear must leave, for it to show a sensor's wander


@dataclass(frozen=True)
class AdaptationSettings:
    interval: int = 72  # samples between adaptations: three daily rounds
    short_interval: int = 8  # the same while a fault or a wash is about to be settled
    # The overdispersion.
    dispersion_span: int = 6  # samples that are summed, as the GLR test sums them
    dispersion_memory: int = 1500  # samples
    most_excess: float = 12.0  # squared z-score; more is a step, not noise or wander
    settling: float = 0.25  # share of the baseline in which the filter still learns, and which is not counted
    scatter_percentile: float = 75.0  # of the information, as some samples lack signals
    # The scale of each sensor's noise.
    noise_memory: int = 400  # samples
    largest_square: float = 16.0  # squared z-score; more is a spike
    most_noise_scale: float = 9.0  # of the variance
    erratic: float = 2.5  # times the baseline's scatter, at which a sensor is left out
    fewest_for_erratic: int = 36  # samples
    erratic_probability: float = 0.99
    wild: float = 3.5  # times the baseline's scatter
    fewest_wild: int = 9  # such readings that are more than slips
    calm: float = 1.5  # times the baseline's scatter, at which it is back
    calm_samples: int = 12
    # The sensors' wander, as a variance over the prior's.
    wander_gain: float = 0.8  # exponent of the mean squared z-score by which it is multiplied
    wander_seen: tuple[float, float] = (0.5, 10.0)  # the range of that score which counts
    most_wander: float = 20.0
    own_wander_gain: float = 0.1  # log change of a restless signal's, for each unit of excess in an interval
    # When a sensor's offset is reported, and when it is over.
    young: float = 24.0  # hours; real engines have odd ones
    young_tolerances: float = 1.6
    creeping: float = 96.0  # hours; an offset that took longer to pass its tolerance is a drift
    accepted: float = 1500.0  # hours after which one that stayed small becomes the sensor's level
    habit_count: int = 2  # small offsets that came and went within a year: more would help nobody
    habit_tolerances: float = 3.0
    remembered: int = 12  # such offsets
    growth: float = 0.25  # of its size, beyond which a bias is called a drift
    growth_z: float = 3.0  # standard deviations, likewise
    faded: float = 0.5  # tolerances below which a fault is over
    unreported_faded: float = 0.2  # the same for one that is not reported, and may still be growing
    watched: float = 72.0  # hours for which such a one keeps the short interval


@dataclass(frozen=True)
class WearBounds:
    slack: float = 0.003  # what the baseline's own uncertainty allows beyond a bound
    cleanest: float = 0.002  # by which a compressor may be cleaner than its baseline's mean without a wash
    cleanest_z: float = 2.0  # the same after one, in standard deviations of what it recovered
    most: float = 0.12  # severity; no engine is run further
    fouling_cone: float = 0.35  # across over along: fouling's ratio of flow to efficiency lies between about 1 and 8
    turbine_ratios: tuple[float, float] = (-2.0, 3.0)  # flow gained for efficiency lost: from deposits to erosion
    least_resistance: float = 0.15  # of the exhaust, over the baseline's; a bypass stack leaves more
    rounds: int = 2  # one projection may pass another bound


@dataclass(frozen=True)
class RecoverySettings:
    spacing: float = 48.0  # hours between checkpoints; a bad reading is noticed within this
    longest: float = MONTH  # an older one knows too little of the engine to be of use
    fewest_blind: int = 3  # samples in a row without an input; fewer are slips
    trial: int = 48  # samples on which two states are compared: two daily rounds of load and weather
    clearly: float = 8.0  # log likelihood by which one is the better
    apart: float = 0.0015  # of a severity; closer states say the same, to within the noise of a trial
    least_solved: float = 0.5  # share of the trial that a state must solve


@dataclass(frozen=True)
class ReportingSettings:
    widest_gas: float = 0.08  # pipeline gas does not change its heating value by more; a meter may
    meter: float = 0.3  # probability that a smaller change of the fuel flow is the meter's
    wash_adaptations: int = 4  # over which what a wash recovered is refined
    least_sensors: float = 0.5  # with no more than this share of the gas path's, a further fault would pass for wear


@dataclass(frozen=True)
class TrackerSettings:
    wear: WearPrior = WearPrior()
    wash: WashPrior = WashPrior()
    model_error: ModelErrorPrior = ModelErrorPrior()
    sensors: SensorPrior = SensorPrior()
    modes: ModePrior = ModePrior()
    faults: FaultPrior = FaultPrior()
    detection: DetectionSettings = DetectionSettings()
    hypotheses: HypothesisPrior = HypothesisPrior()
    rivals: RivalPrior = RivalPrior()
    decision: DecisionSettings = DecisionSettings()
    ramps: RampSettings = RampSettings()
    adaptation: AdaptationSettings = AdaptationSettings()
    bounds: WearBounds = WearBounds()
    recovery: RecoverySettings = RecoverySettings()
    reporting: ReportingSettings = ReportingSettings()


SETTINGS = TrackerSettings()
