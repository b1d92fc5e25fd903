"""Fetches and exports real models into the cache, each with inputs to test it on."""
