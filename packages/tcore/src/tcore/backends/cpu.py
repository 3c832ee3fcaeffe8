"""The instruction set of the CPU kernels: the best available, unless ``TCORE_CPU`` names one."""

from tcore import _C

__all__ = ["available_isas", "get_cpu_capability", "isa_name"]


def available_isas() -> list[str]:
    """The instruction sets that this build can run on this machine, as ``TCORE_CPU`` names them.

    >>> "baseline" in tcore.backends.cpu.available_isas()
    True
    """
    return list(_C.available_isas())


def isa_name() -> str:
    """The instruction set in use.

    >>> tcore.backends.cpu.isa_name() in tcore.backends.cpu.available_isas()
    True
    """
    return _C.isa_name()


def get_cpu_capability() -> str:
    """The instruction set in use, by PyTorch's names: "AVX512", "AVX2" or "DEFAULT"."""
    return {"avx2": "AVX2", "avx512": "AVX512"}.get(isa_name(), "DEFAULT")
