"""What the citation paper reports for Qwen2.5-32B-Instruct. Rows of five are in the order of FIELDS."""

INTRODUCTION = (
    '"The paper" is [Where Fake Citations Are Made](https://arxiv.org/abs/2604.18880), '
    "and its figures are for Qwen2.5-32B-Instruct, whose layers it counts from 1 to 64. Ours count from 0."
)
# For each number of references a prompt, this has the per cent right of each field, then of all together.
ACCURACY = {
    "5": (45.8, 16.0, 39.8, 43.0, 54.9, 10.5),
    "10": (43.4, 13.6, 39.3, 41.6, 53.8, 8.4),
    "15": (40.2, 13.1, 38.6, 40.6, 53.5, 8.0),
}
STYLE_P = (0.49, 0.58, 0.11, 0.14, 0.06)
# This is the AUC at its peak, or for the venue and the DOI the level that it stays near.
PEAK_AUC = (0.888, 0.935, 0.824, 0.830, 0.878)
PEAK_LAYER = ("64 [62, 64]", "46 [44, 46]", "4 [4, 48]", "2 [2, 2]", "48 [46, 48]")
SPEARMAN = (0.554, 0.600, 0.371, -0.516, 0.763)
CROSS_FIELD = "0.81 to 0.92 on the diagonal, and 0.46 to 0.59 off it"
NEURONS = (224, 78, 51, 129, 30)
# This is the per cent of each field's neurons in the early, middle and late third of the layers.
BANDS = ((25, 34, 42), (13, 60, 27), (49, 20, 31), (16, 37, 47), (67, 23, 10))
CAUSAL_CLAIM = (
    "In the paper, β = 0 took the titles that were right from 76.3% to 82.8% and the authors from 17.5% to 23.7%, "
    "and β = 4 took them to 4.7% and 8.5%."
)
