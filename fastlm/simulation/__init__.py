"""Simulated scans with exact truth, for training, tests and demonstrations."""

from fastlm.simulation.capture import Simulated, scan_head
from fastlm.simulation.drawing import draw_head, simulate
from fastlm.simulation.head import Head
from fastlm.simulation.occluders import OCCLUDERS
from fastlm.simulation.scanner import RIGS, Scanner, random_scanner

__all__ = ["OCCLUDERS", "RIGS", "Head", "Scanner", "Simulated", "draw_head", "random_scanner", "scan_head", "simulate"]
