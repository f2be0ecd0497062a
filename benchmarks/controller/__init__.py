"""Measurements of the 1991 controller. docs/controller.md reports them."""
