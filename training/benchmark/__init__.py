"""The labelled replies that everything else is trained on: questions, the model's answers and their labels."""
