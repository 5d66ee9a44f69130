"""Dense networks, and their training."""

import functools
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Self

import jax
import jax.numpy as jnp
import optax

from ufigsim.popcosmos.trees import Array, Record, dot, record, static

# By the names of torch's classes.
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "Tanh": jnp.tanh,
    "SiLU": jax.nn.silu,
    "ReLU": jax.nn.relu,
    "LeakyReLU": jax.nn.leaky_relu,
    "ELU": jax.nn.elu,
    "GELU": functools.partial(jax.nn.gelu, approximate=False),
    "Sigmoid": jax.nn.sigmoid,
    "Softplus": jax.nn.softplus,
}


@record
class Network:
    """The last layer is linear."""

    layers: tuple[tuple[Array, Array], ...]  # weights (inputs, outputs) and biases
    activation: str = static()

    @classmethod
    def random(cls, key: Array, widths: Sequence[int], activation: str) -> Self:
        """A network whose output is zero."""
        shapes = list(pairwise(widths))
        weights = [
            jax.random.normal(jax.random.fold_in(key, at), shape) / shape[0] ** 0.5 for at, shape in enumerate(shapes)
        ]
        weights[-1] *= 0
        return cls(tuple((weight, jnp.zeros(weight.shape[1])) for weight in weights), activation)

    def __call__(self, values: Array) -> Array:
        for weight, bias in self.layers[:-1]:
            values = ACTIVATIONS[self.activation](dot(values, weight) + bias)
        return dot(values, self.layers[-1][0]) + self.layers[-1][1]


def train(loss: Callable[[Record, Array], Array], start: Record, key: Array, steps: int, decay: float = 0) -> Record:
    """Minimise `loss(weights, key)` with Adam."""
    optimizer = optax.adamw(optax.cosine_decay_schedule(3e-3, steps), weight_decay=decay)

    def step(state: tuple[Record, optax.OptState], key: Array) -> tuple[tuple[Record, optax.OptState], None]:
        weights, moments = state
        change, moments = optimizer.update(jax.grad(loss)(weights, key), moments, weights)
        return (optax.apply_updates(weights, change), moments), None

    return jax.lax.scan(step, (start, optimizer.init(start)), jax.random.split(key, steps))[0][0]
