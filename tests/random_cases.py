"""Chooses between the short and the long form of a random test."""

import os

THOROUGH = os.environ.get("TIEPOINT_THOROUGH") == "1"


def seeds(short, long):
    """Returns a seed for each case. Many brief cases can be divided among pytest's workers."""
    return range(long if THOROUGH else short)
