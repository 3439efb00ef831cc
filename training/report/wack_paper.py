"""What WACK reports for Llama2-7B."""

from training.steering.evaluation import Setting

INTRODUCTION = (
    'In this part, "the paper" is Constructing Benchmarks and Interventions for Combating Hallucinations in LLMs '
    "(WACK). Its figures are for Llama2-7B: on TriviaQA beside a closed book, and on DisentQA beside an open one."
)
# Both tables are keyed by whether the book is open. This one counts grounded, hallucinated and other examples.
LABELS = {False: (4553, 1451, 10306), True: (1673, 2869, 8958)}
# Each setting has a classification accuracy, a generation accuracy and a perplexity.
EFFECTS: dict[bool, dict[Setting | None, tuple[float, float, float]]] = {
    False: {
        None: (50.0, 49.42, 8.39),
        Setting(): (55.83, 55.58, 8.38),
        Setting(component="mlp"): (49.83, 49.42, 8.49),
        Setting(component="heads"): (50.33, 49.75, 8.39),
        Setting(component="residual"): (61.83, 62.17, 8.52),
        Setting(dynamic=False): (56.25, 57.0, 8.33),
        Setting(direction="classifier"): (50.58, 50.17, 8.38),
    },
    True: {None: (50.0, 8.25, 8.39), Setting(): (65.0, 20.25, 11.04)},
}
