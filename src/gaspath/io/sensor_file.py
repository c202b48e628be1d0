"""Saves a virtual sensor as data: a NumPy .npz archive of plain arrays and one JSON header."""

import io
import json
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from gaspath.domain.arrays import FloatArray
from gaspath.domain.errors import InputError
from gaspath.io.output import write_bytes
from gaspath.io.source import PathName
from gaspath.regression.envelope import Envelope
from gaspath.regression.sensor import MODELS, Spread, VirtualSensor
from gaspath.regression.surfaces import Ensemble, Scaling, Surface

FORMAT = 2
_MOST_BYTES = 200_000_000
_ENVELOPE = tuple(field.name for field in fields(Envelope))
_SURFACE = ("input_scaling", "target_scaling", "centres", "weights", "explained")

_Arrays = dict[str, FloatArray]


class _Member(BaseModel):
    """One model's numbers. Its arrays are named `<array>_<its index>`."""

    model_config = ConfigDict(allow_inf_nan=False)

    model: str
    degree: int = Field(ge=0, le=3)
    offset: float
    prior: float = Field(ge=0)
    noise: float = Field(gt=0)


class _Header(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    kind: Literal["virtual sensor"] = "virtual sensor"
    format: int = FORMAT
    target: str
    inputs: tuple[str, ...] = Field(min_length=1)
    model: str
    rows: int
    scores: dict[str, float]
    notes: tuple[str, ...]
    members: tuple[_Member, ...] = Field(min_length=1, max_length=len(MODELS))


def save_sensor(sensor: VirtualSensor, path: PathName) -> None:
    """Write a sensor as a NumPy archive of plain arrays."""
    members = [vars(one) | {"model": model} for model, one in zip(sensor.models, sensor.ensemble.members, strict=True)]
    header = _Header.model_validate(vars(sensor) | {"members": members})
    arrays = {
        "header": np.frombuffer(header.model_dump_json().encode(), dtype=np.uint8),
        "spread": np.array(sensor.spread),
        **{f"envelope_{name}": getattr(sensor.envelope, name) for name in _ENVELOPE},
    }
    for index, surface in enumerate(sensor.ensemble.members):
        parts = (surface.inputs, surface.target, surface.centres, surface.weights, surface.explained)
        arrays |= {f"{name}_{index}": np.array(a) for name, a in zip(_SURFACE, parts, strict=True) if a is not None}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    write_bytes(path, buffer.getvalue())


def load_sensor(path: PathName) -> VirtualSensor:
    """Read a sensor that `fit_sensor` saved. Nothing in the file is run."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if archive.zip is None or sum(entry.file_size for entry in archive.zip.infolist()) > _MOST_BYTES:
                raise InputError(f"{path}: a virtual sensor is at most {_MOST_BYTES // 10**6} MB when unpacked.")
            header = json.loads(bytes(archive["header"]))
            if header["format"] not in (1, FORMAT):
                raise InputError(f"{path}: this gaspath reads sensors up to format {FORMAT}. Upgrade, or fit again.")
            arrays = {name: np.asarray(archive[name], dtype=float) for name in archive if name != "header"}
        if header["format"] == 1:
            header, arrays = _from_format_1(header, arrays)
        return _assemble(_Header.model_validate(header), arrays)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot read the virtual sensor: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path}: not a virtual sensor, or damaged. Make one with `gaspath sensor fit`.") from None


def _from_format_1(header: dict[str, object], arrays: _Arrays) -> tuple[dict[str, object], _Arrays]:
    """It held one model, with its numbers in the header itself and no index on its arrays."""
    return header | {"members": [header]}, {f"{name}_0" if name in _SURFACE else name: a for name, a in arrays.items()}


def _assemble(header: _Header, arrays: _Arrays) -> VirtualSensor:
    width, models = len(header.inputs), tuple(member.model for member in header.members)
    shapes: dict[str, tuple[int, ...]] = {f"envelope_{name}": (width,) for name in _ENVELOPE}
    shapes |= {"envelope_whiten": (width, width), "spread": (2, max(arrays["spread"].shape[1], 1))}
    for index in range(len(models)):
        count = len(arrays[f"weights_{index}"])
        own = ((2, width), (2, 1), (count, width), (count,), (count, count))
        shapes |= {f"{name}_{index}": shape for name, shape in zip(_SURFACE, own, strict=True)}
    sound = all(array.shape == shapes[name] and np.isfinite(array).all() for name, array in arrays.items())
    positive = all((array[1] > 0).all() for name, array in arrays.items() if "scaling" in name or name == "spread")
    if not (sound and positive and {header.model, *models} <= set(MODELS)):
        raise ValueError("inconsistent arrays")
    return VirtualSensor(
        models=models,
        ensemble=Ensemble(tuple(_surface(member, index, arrays) for index, member in enumerate(header.members))),
        envelope=Envelope(*(arrays[f"envelope_{name}"] for name in _ENVELOPE)),
        spread=Spread(*arrays["spread"]),
        **header.model_dump(include={"target", "inputs", "model", "rows", "scores", "notes"}),
    )


def _surface(member: _Member, index: int, arrays: _Arrays) -> Surface:
    return Surface(
        inputs=Scaling(*arrays[f"input_scaling_{index}"]),
        target=Scaling(*arrays[f"target_scaling_{index}"]),
        centres=arrays[f"centres_{index}"],
        weights=arrays[f"weights_{index}"],
        explained=arrays[f"explained_{index}"] if member.prior else None,
        **member.model_dump(exclude={"model"}),
    )
