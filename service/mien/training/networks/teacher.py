"""A large image network, pretrained on pictures of everything, as the body of a teacher."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from mien.training.networks.bank import DEVICE
from mien.training.networks.loop import Schedule, adam, fit_network, parameter_group

# Each layer learns this much slower than the one above it, so that general features survive.
_SLOWING = 0.85


class Teacher(nn.Module):
    def __init__(self, name: str) -> None:
        """`name` is a vision transformer on the Hugging Face hub, or a folder that holds one."""
        from transformers import AutoConfig, AutoModel  # it takes seconds, which a run without teachers is spared

        super().__init__()
        config = AutoConfig.from_pretrained(name)
        self.body = AutoModel.from_pretrained(name, config=getattr(config, "vision_config", config)).float()
        self.width, self.patch = self.body.config.hidden_size, self.body.config.patch_size

    def tokens(self, crops: Tensor) -> Tensor:
        """(n, size, size) grey levels to (n, patches, width)."""
        pixels = ((crops[:, None] - 120) / 80).expand(-1, 3, -1, -1)
        tokens = self.body(pixels, interpolate_pos_encoding=True).last_hidden_state
        return tokens[:, -((crops.shape[1] // self.patch) ** 2) :]

    def learn(self, title: str, batch_loss: Callable[[], Tensor], rate: float, schedule: Schedule) -> None:
        """Fine-tune the body's layers, and train whatever a subclass put on top."""
        self.to(DEVICE).body.requires_grad_(False)
        layers = next(module for module in self.body.modules() if isinstance(module, nn.ModuleList))
        groups = [parameter_group([p for p in self.parameters() if p.requires_grad], 1e-3)]
        for depth, layer in enumerate(layers.requires_grad_()[::-1]):
            groups.append(parameter_group([*layer.parameters()], rate * _SLOWING**depth))
        fit_network(title, self, [adam(groups, 0.05)], batch_loss, schedule)


@torch.no_grad()
def in_batches(answer: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    """Into one tensor. Kept apart, the small answers would pin gigabytes of freed memory between them."""
    size, first = 1024 if rows.is_cuda else 32, answer(rows[:1])
    answers = first.new_empty(len(rows), *first.shape[1:])
    for batch, place in zip(rows.split(size), answers.split(size), strict=True):
        place.copy_(answer(batch))
    return answers
