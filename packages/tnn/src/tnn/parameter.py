"""The tensor classes that a module registers when they are assigned to it."""

from tcore import Buffer, Parameter

__all__ = ["Buffer", "Parameter"]
