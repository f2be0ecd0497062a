"""Measurements of urgencies, caution and the conjectures of the 2019 paper."""
