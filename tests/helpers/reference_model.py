"""What transformers' own model makes of a reply, with the mitigation written out plainly."""

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from tests.helpers.engine import BIASES, LAYERS, ids, probe_weights, readings, tokens


def reference_model(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).requires_grad_(False)


def output_of(mlp, *place):
    """A view of the weights that carry one neuron into the residual stream."""
    if len(place) == 1:
        return mlp.down_proj.weight[:, place[0]]
    (count, _, width), (expert, index) = mlp.experts.down_proj.shape, place
    if expert < count:
        return mlp.experts.down_proj[expert, :, index]
    return mlp.shared_expert.down_proj.weight[:, (expert - count) * width + index]


def read_in_one_pass(folder, request, updates):
    """The probes' scores and the log-probabilities at each of the reply's tokens, and the places that were steered."""
    model, start, reply = reference_model(folder), len(request.prompt), ids(updates)
    suppression, steering, fired, states = request.mitigation.suppression, request.mitigation.steering, set(), []
    for layer, *place in suppression.neurons if suppression else ():
        output_of(model.model.layers[layer].mlp, *place).mul_(suppression.beta)

    def steer(component, layer, values):
        if not steering or (vectors := steering.vectors).component != component:
            return values
        sites = values[0].numpy().copy().reshape(values.shape[1], *vectors.directions.shape[1:])
        for site in np.flatnonzero((vectors.trusted if steering.dynamic else vectors.best)[layer]):
            for position, activation in enumerate(sites[start - 1 :, site]):
                if (
                    not steering.dynamic
                    or activation / np.linalg.norm(activation) @ vectors.weights[layer, site]
                    > -vectors.biases[layer, site]
                ):
                    activation += steering.alpha * vectors.directions[layer, site]
                    fired.add(position)
        return torch.tensor(sites).view(values.shape)

    for index, layer in enumerate(model.model.layers):
        projection = layer.self_attn.o_proj if hasattr(layer, "self_attn") else layer.linear_attn.out_proj
        projection.register_forward_pre_hook(lambda _, args, i=index: steer("heads", i, args[0]))
        for name, module in (("attention", projection), ("mlp", layer.mlp), ("residual", layer)):
            module.register_forward_hook(lambda _, args, out, n=name, i=index: steer(n, i, out))
        layer.register_forward_hook(lambda _, args, out: states.append(out[0, start:].numpy()))
    logprobs = model(torch.tensor([request.prompt + reply])).logits[0, start - 1 : -1].log_softmax(dim=1)

    weights = probe_weights(states[0].shape[1]) / 100
    scores = sum(np.asarray(states[layer]) @ weights[:, index].T for index, layer in enumerate(LAYERS)) + BIASES
    return scores, logprobs, fired


def assert_as_transformers(folder, request, updates, tolerance=0.02):
    (scores, logprobs, fired), reply = read_in_one_pass(folder, request, updates), ids(updates)
    np.testing.assert_allclose(readings(updates), scores, atol=tolerance)
    np.testing.assert_allclose(
        [token.logprob for token in tokens(updates)], logprobs[range(len(reply)), reply], atol=tolerance
    )
    assert [token.steered for token in tokens(updates)] == [position in fired for position in range(len(reply))]
    return logprobs
