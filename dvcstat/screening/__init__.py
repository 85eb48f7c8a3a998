"""Screening tests and dimension reduction after Neal and Zhang (2003)."""
