"""The analyses of a simulation study, one to a file. docs/analyses.md says what each needs and gives."""

from gapfit.analysis.simulation.catalogue import TOPICS, Finding, SimulationAnalysis, analyse_simulation

__all__ = ["TOPICS", "Finding", "SimulationAnalysis", "analyse_simulation"]
