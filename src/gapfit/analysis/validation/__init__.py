"""From a saved model's risks in another cohort to tables and a verdict."""
