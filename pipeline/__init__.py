"""The stage graph, the stages and all that they stand on. Nothing here knows Prefect."""

__version__ = "0.2.0"
