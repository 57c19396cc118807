"""Circuits to and from the programs of Strawberry Fields."""
