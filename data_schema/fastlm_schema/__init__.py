"""What a model file and a results file hold, declared once."""
