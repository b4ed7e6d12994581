"""Reads a database's model through the Python package, which the sanitizers' builds lack."""

import tiepoint as tp


def stored_model(database, piece=0):
    with tp.Database(database) as opened:
        return opened.model(piece)
