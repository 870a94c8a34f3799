"""Turns SmolLM2's published weights into the GGUF file that llama.cpp loads.

Usage: convert.py WEIGHTS_FOLDER OUTPUT
"""

import importlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# Only the model's own virtual environment has these, so the type checker is not sent looking.
gguf = importlib.import_module("gguf")
numpy = importlib.import_module("numpy")


def tensors(file: Path) -> Iterator[tuple[str, Any]]:
    """Reads a safetensors file of bfloat16, which is the upper half of a float32."""
    data = memoryview(file.read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(bytes(data[8:start])).items():
        if name != "__metadata__":
            first, last = entry["data_offsets"]
            halves = numpy.frombuffer(data[start + first : start + last], "<u2")
            yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def interleave(weights: Any, heads: int) -> Any:
    """Transformers rotates the two halves of each head; llama.cpp rotates neighbouring rows."""
    order = numpy.arange(len(weights)).reshape(heads, 2, -1).transpose(0, 2, 1)
    return weights[order.ravel()]


def convert(folder: Path, output: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    heads = {
        "q_proj": config["num_attention_heads"],
        "k_proj": config["num_key_value_heads"],
    }
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    control = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    merges = tokenizer["model"]["merges"]
    metadata = {
        "block_count": config["num_hidden_layers"],
        "context_length": config["max_position_embeddings"],
        "embedding_length": config["hidden_size"],
        "feed_forward_length": config["intermediate_size"],
        "head_count": heads["q_proj"],
        "head_count_kv": heads["k_proj"],
        "layer_norm_rms_eps": config["rms_norm_eps"],
        "rope_dimension_count": config["hidden_size"] // heads["q_proj"],
        "rope_freq_base": config["rope_theta"],
        "tokenizer_model": "gpt2",
        "tokenizer_pre": "smollm",
        "token_list": tokens,
        "token_types": [
            gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens
        ],
        "token_merges": [pair if isinstance(pair, str) else " ".join(pair) for pair in merges],
        "bos_token_id": config["bos_token_id"],
        "eos_token_id": config["eos_token_id"],
        "add_bos_token": False,
    }
    writer = gguf.GGUFWriter(output, "llama")
    for key, value in metadata.items():
        getattr(writer, f"add_{key}")(value)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    types = gguf.GGMLQuantizationType
    for name, weights in tensors(folder / "model.safetensors"):
        count = heads.get(name.split(".")[-2])
        kind = types.Q8_0 if weights.ndim > 1 else types.F32
        packed = gguf.quants.quantize(interleave(weights, count) if count else weights, kind)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), packed, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
