"""Odds and hazard ratios from multiple imputation, which here sees the outcome."""
