"""Compares greedy decoding with PyTorch's, on random weights of distilgpt2's shapes.

The arguments are the command that runs `decode.rs`: `python pytorch.py cargo bench --`.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import torch
from torch.nn import functional
from transformers import DynamicCache, GPT2Config, GPT2LMHeadModel

FIRST_TOKEN = 464
TOKENS = 128


class Lean:
    """The model's step with a static cache and no overhead of the library's, fit for capture."""

    def __init__(self, model: GPT2LMHeadModel) -> None:
        self.body = model.transformer
        self.token = torch.zeros(1, dtype=torch.long, device="cuda")
        self.position = torch.zeros_like(self.token)
        # Attention's fused kernels want a multiple of 8.
        self.places = torch.arange(TOKENS + 8, device="cuda")
        shape = (len(self.body.h), 2, 1, 12, len(self.places), 64)
        self.cache = torch.zeros(shape, dtype=model.dtype, device="cuda")

    def restart(self) -> None:
        self.token.fill_(FIRST_TOKEN)
        self.position.zero_()

    def step(self) -> None:
        x = self.body.wte(self.token) + self.body.wpe(self.position)
        mask = torch.where(self.places <= self.position, 0.0, -torch.inf).to(x.dtype)
        for block, cache in zip(self.body.h, self.cache, strict=True):
            qkv = block.attn.c_attn(block.ln_1(x)).view(3, 1, 12, 1, 64)
            cache.index_copy_(3, self.position, qkv[1:])
            y = functional.scaled_dot_product_attention(qkv[0], cache[0], cache[1], mask[None])
            x = x + block.attn.c_proj(y.reshape(1, -1))
            y = functional.gelu(block.mlp.c_fc(block.ln_2(x)), approximate="tanh")
            x = x + block.mlp.c_proj(y)
        logits = functional.linear(self.body.ln_f(x), self.body.wte.weight)
        torch.argmax(logits, dim=1, out=self.token)
        self.position += 1


def measure(restart: Callable[[], None], step: Callable[[], int]) -> tuple[float, list[int]]:
    """The microseconds of a token, which reaches the host each time, and the text."""
    times = []
    for _ in range(5):
        restart()
        text = [step(), step()]
        start = time.perf_counter()
        text += [step() for _ in range(TOKENS)]
        times.append((time.perf_counter() - start) / TOKENS * 1e6)
    return statistics.median(times), text


def baselines(model: GPT2LMHeadModel) -> dict[str, tuple[float, list[int]]]:
    lean, graph, cache = Lean(model), torch.cuda.CUDAGraph(), DynamicCache()

    def restart() -> None:
        nonlocal cache
        cache = DynamicCache()
        lean.restart()

    def library_step() -> None:
        logits = model(lean.token[None], past_key_values=cache, use_cache=True).logits
        torch.argmax(logits[0], dim=1, out=lean.token)

    def run(step: Callable[[], None]) -> tuple[float, list[int]]:
        def next_token() -> int:
            step()
            return int(lean.token.item())

        return measure(restart, next_token)

    results = {"eager, transformers": run(library_step), "eager, lean": run(lean.step)}
    with torch.cuda.graph(graph):
        lean.step()
    return results | {"CUDA graph, lean": run(graph.replay)}


def main() -> None:
    torch.manual_seed(0)
    # With the usual smaller weights, the text repeats one token.
    model = GPT2LMHeadModel(GPT2Config(n_layer=6, initializer_range=0.08)).eval()
    expected = model(torch.tensor([[FIRST_TOKEN]])).logits[0, 0, :1000]
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        output = subprocess.check_output([*sys.argv[1:], folder, str(TOKENS)], text=True)
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    for line, dtype in zip(output.splitlines(), [torch.float32, torch.float16], strict=True):
        ours = json.loads(line)
        error = (torch.tensor(ours["first logits"]) - expected).abs().max()
        print(f"{ours['type']}: logits within {error:.1e} of those on the CPU")
        for name, microseconds in ours["microseconds"].items():
            print(f"  hip-rt, {name}: {microseconds:.0f} us")
        for name, (microseconds, text) in baselines(model.to("cuda", dtype)).items():
            ratio = microseconds / ours["microseconds"]["token"]
            pairs = enumerate(zip(text, ours["text"], strict=True))
            same = next((index for index, (a, b) in pairs if a != b), len(text))
            print(f"  {name}: {microseconds:.0f} us, {ratio:.2f} times ours; {same} tokens agree")


if __name__ == "__main__":
    with torch.no_grad():
        main()
