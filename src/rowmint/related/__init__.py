"""Rows that hang from other rows: a person's history, an invoice's lines, a database's child tables.

Everything up to `layout` needs no torch, so nothing is imported here.
"""
