"""All that decides a network's answers apart from its weights: its code and its attributes."""

import dis
import hashlib
import logging
import re
import sys
import sysconfig
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, jit, nn

Key = tuple[str, ...]  # The way from the network to one value.
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_KNOWN_BY_NAME = {"perturber", "torch", *sys.stdlib_module_names}
_BOOKKEEPING = set(vars(nn.Module())) - {"training"}
_MOST_NESTED = 3  # Objects within objects. Further on lie trainers, data loaders and the like.
_OF_THIS_PROCESS = re.compile(r" at 0x[0-9a-f]+|___torch_mangle_\d+\.")


def settings_of(network: nn.Module, without: Collection[str] = ()) -> dict[Key, str]:
    """Each value that the network's code can reach, as text that is the same in every process.

    A user's code counts by its bytecode, with the closures and globals that it names. An installed
    library's counts by its file. `without` names attributes of the network itself to leave out.
    """
    found: dict[Key, str] = {}
    seen: dict[int, Any] = {}  # Each is kept, so that nothing else takes its id.

    def visit(key: Key, value: Any, nested: int) -> None:
        if value is None or isinstance(value, int | float | str | bytes):
            found[key] = repr(value)
            return
        if id(value) in seen:
            found[key] = getattr(value, "__qualname__", "met before")
            return
        if not isinstance(value, tuple | frozenset):  # Python shares equal ones as it likes.
            seen[id(value)] = value
        try:
            found[key], parts = _described(value)
        except Exception:  # It is the user's object, and may have no value to read.
            found[key], parts = type(value).__qualname__, {}
        if parts is None and nested < _MOST_NESTED:
            nested, parts = nested + 1, {"class": type(value), **getattr(value, "__dict__", {})}
        for name, part in list((parts or {}).items()):
            if key or name not in without:
                visit((*key, str(name)), part, nested)

    visit((), network, 0)
    seen.clear()  # `visit` refers to itself, so this would hold the network until a collection.
    return found


def _described(value: Any) -> tuple[str, Mapping[Any, Any] | None]:
    """What it is, and its parts by name, which are None for an object of no known kind."""
    match value:
        case nn.Module():
            return "module", _module_parts(value)
        case Tensor():
            data = value.detach().cpu().to_dense().reshape(-1).contiguous().view(torch.uint8)
            return f"{value.dtype} {[*value.shape]} {_hash(data.numpy().tobytes())}", {}
        case np.ndarray() if not value.dtype.hasobject:
            return f"{value.dtype} {value.shape} {_hash(value.tobytes())}", {}
        case Mapping():
            return f"{len(value)} items", {_text(key): item for key, item in list(value.items())}
        case list() | tuple():
            return f"{len(value)} items", dict(enumerate(value))
        case set() | frozenset():
            return str(sorted(map(_text, value))), {}
        case partial():
            return "partial", {"of": value.func, "args": value.args, "keywords": value.keywords}
        case MethodType():
            return "method", {"of": value.__func__, "self": value.__self__}
        case property():
            return "property", {"of": value.fget}
        case FunctionType():
            return _function(value)
        case CodeType():
            return _hash(value.co_code), {"names": value.co_names, "constants": value.co_consts}
        case type():
            return _class(value)
        case ModuleType() | logging.Logger():
            return getattr(value, "__name__", "logger"), {}
        case _ if hasattr(value, "__wrapped__"):  # Such as a static method, or a cached function.
            return "wrapper", {"of": value.__wrapped__}
    slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
    if hasattr(value, "__dict__") and getattr(value, "__name__", None) is None:
        return type(value).__qualname__, None
    return _text(value), slots or None


def _module_parts(module: nn.Module) -> dict[str, Any]:
    if isinstance(module, jit.ScriptModule):
        compiled = module._c
        code = [compiled._get_method(name).code_with_constants for name in compiled._method_names()]
        attributes = module._concrete_type.get_attributes()
        values = {name: getattr(module, name) for name in sorted(attributes)}
        weights = module.state_dict()
        return {
            "code": [(_OF_THIS_PROCESS.sub("", text), constants) for text, constants in code],
            **{name: value for name, value in values.items() if name not in weights},
            **dict(module.named_children()),
        }
    hooks = [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
    return {
        "class": type(module),
        **{name: value for name, value in list(vars(module).items()) if name not in _BOOKKEEPING},
        **{name: module._buffers[name] for name in sorted(module._non_persistent_buffers_set)},
        # Perturber's own come and go, as other threads read layers.
        "hooks": [hook for hook in hooks if _package(getattr(hook, "func", hook)) != "perturber"],
        **module._modules,
    }


def _class(kind: type) -> tuple[str, dict[str, Any]]:
    if installed := _installed(kind.__module__):
        return f"{installed} {kind.__qualname__}", {}
    # What the constructor did shows in the attributes.
    members = {k: v for k, v in vars(kind).items() if not k.endswith("__") or k == "__call__"}
    return kind.__name__, {"bases": kind.__bases__, **dict(sorted(members.items()))}


def _function(function: FunctionType) -> tuple[str, dict[str, Any]]:
    code, scope = function.__code__, function.__globals__
    parts = {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            parts[name] = cell.cell_contents
    if installed := _installed(scope.get("__name__", "")):
        return f"{installed} {code.co_qualname}", parts
    steps = [*_instructions(code)]
    parts |= {s.argval: scope.get(s.argval) for s in steps if s.opname == "LOAD_GLOBAL"}
    attributes = [step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")]
    for name, module in list(parts.items()):
        if isinstance(module, ModuleType) and not _installed(module.__name__):
            parts[name] = {one: vars(module)[one] for one in attributes if one in vars(module)}
    defaults = [function.__defaults__, function.__kwdefaults__]
    return "function", {"(code)": code, "(defaults)": defaults, **parts}


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


@cache
def _installed(module: str) -> str:
    """What names the code of a library's module, or nothing if the module is the user's own."""
    if module == "__main__":  # Under a profiler, its file is the profiler's and not the script.
        return ""
    if (package := module.partition(".")[0]) in _KNOWN_BY_NAME:
        return package
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return _hash(Path(file).read_bytes()) if file.startswith(_INSTALLED) else ""


def _package(value: Any) -> str:
    return str(getattr(value, "__module__", "")).partition(".")[0]


def _text(value: Any) -> str:
    return _OF_THIS_PROCESS.sub("", repr(value))


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
