"""Backends that run on ``sf.Engine``."""
