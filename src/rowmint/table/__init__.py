"""One table: what is known of it, its model, and the way from an engine's codes to rows that keep every rule.

`metadata` needs no torch, so nothing is imported here.
"""
