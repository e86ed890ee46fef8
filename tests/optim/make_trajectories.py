"""Prints the values that tests/optim/optimizers_test.cpp expects. Run it with PyTorch installed."""

from collections.abc import Callable
from typing import Any

import torch
from torch import optim


def rosenbrock(x: torch.Tensor) -> torch.Tensor:
    return (10 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def show(kind: Callable[..., Any], **options: Any) -> None:
    x = torch.tensor([-0.5, 0.25, 1.5], dtype=torch.float64, requires_grad=True)
    optimizer = kind([x], **options)

    def closure() -> torch.Tensor:
        optimizer.zero_grad()
        loss = rosenbrock(x)
        loss.backward()
        return loss

    for _ in range(2 if kind is optim.LBFGS else 30):
        optimizer.step(closure)
    print(kind.__name__, options, "{" + ", ".join(f"{value:.15g}" for value in x.tolist()) + "}")


show(optim.SGD, lr=0.01)
show(optim.SGD, lr=0.01, momentum=0.5, dampening=0.3, weight_decay=0.1)
show(optim.SGD, lr=0.003, momentum=0.8, nesterov=True)
show(optim.Adam)
show(optim.Adam, lr=0.1, betas=(0.4, 0.7), eps=0.01, weight_decay=0.1, amsgrad=True)
show(optim.AdamW, lr=0.1)
show(optim.AdamW, lr=0.1, betas=(0.8, 0.7), weight_decay=0.2, amsgrad=True)
show(optim.RMSprop)
show(optim.RMSprop, lr=0.01, alpha=0.9, eps=0.01, weight_decay=0.1, momentum=0.5, centered=True)
show(optim.Adagrad)
show(optim.Adagrad, lr=0.1, lr_decay=0.05, weight_decay=0.1, initial_accumulator_value=2, eps=0.01)
show(optim.LBFGS, lr=0.3, max_iter=6, history_size=3)
for rate in (1, 0.001, 30):
    show(optim.LBFGS, lr=rate, max_iter=4, max_eval=100, line_search_fn="strong_wolfe")
