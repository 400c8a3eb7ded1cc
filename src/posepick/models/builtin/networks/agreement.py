"""Trying an accelerator against the CPU, since a faulty one trains a wrong model and raises no error."""

import torch
from torch import Tensor
from torch.nn import functional

from posepick.models.builtin.networks.neck import Neck

TOLERANCE = 0.1
"""As a share of each result's length. Coarser rounding stays well under it; a wrong gradient does not."""
_CHANNELS = (8, 12, 16)


def disagreement(device: torch.device) -> str | None:
    """What goes wrong in a small forward and backward pass on the device, if anything."""
    expected = trial(torch.device("cpu"))
    try:
        found = trial(device)
    except Exception as error:  # Drivers and backends raise many kinds.
        return f"a trial failed with {error!r}"
    for name, ours in expected.items():
        # Some gradients are all but zero by design, and hold nothing but rounding.
        if not (found[name] - ours).norm() <= TOLERANCE * ours.norm() + 1e-4:
            return f"its {name} differs from the CPU's"
    return None


@torch.enable_grad()
def trial(device: torch.device) -> dict[str, Tensor]:
    """One step of training, with the layers, the memory layout and the optimiser of a real one."""
    neck = Neck(_CHANNELS, 16, centred=True)
    noise = neck.noise.manual_seed(0)
    pixels = [torch.randn(4, channels, 64, 64, generator=noise) for channels in _CHANNELS]
    target = torch.randn(4, 16, 16, 16, generator=noise)
    neck.prepare(pixels)
    neck.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    inputs = [each.to(device, memory_format=torch.channels_last).requires_grad_() for each in pixels]
    stages = [functional.max_pool2d(each, 2 << level) for level, each in enumerate(inputs)]
    output, _ = neck(stages)
    (output.flatten(2).log_softmax(2) * target.to(device).flatten(2)).sum().backward()

    results = {"output": output}
    for name, values in [*neck.named_parameters(), ("input", inputs[0])]:
        assert values.grad is not None
        results[f"gradient of {name}"] = values.grad
    results = {name: values.detach().cpu().clone() for name, values in results.items()}
    before = _weights(neck)
    torch.optim.AdamW(neck.parameters(), lr=0.01, eps=1.0, fused=True).step()
    return results | {"optimiser's step": _weights(neck) - before}


def _weights(neck: Neck) -> Tensor:
    return torch.cat([each.detach().cpu().flatten() for each in neck.parameters()])
