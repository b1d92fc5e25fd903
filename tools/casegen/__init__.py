"""Writes the cases that tenon_cases runs. docs/development.md shows how to add one."""
