"""Finding a checkpoint's files and hashing them, without importing torch."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any

from mrcbench.base.cache import CacheTable
from mrcbench.base.errors import InputError, MissingResourceError, first_line
from mrcbench.base.files import read_bytes
from mrcbench.base.hashing import digest
from mrcbench.models.checkpoints.seed_folders import members_in

_SMALL_FILES = [
    *("*config.json", "tokenizer*", "*vocab*", "merges.txt", "*.model", "*.spm", "*.codes", "*.py"),
    *("special_tokens_map.json", "added_tokens.json", "chat_template*"),
]
_WEIGHT_FILES = ["model*.safetensors*", "pytorch_model*.bin*"]
"""In the order that transformers prefers them."""
_RELATIVE_POSITIONS = {"t5", "mt5", "umt5", "longt5", "switch_transformers", "xlnet"}


def has_unbounded_positions(config: dict[str, Any]) -> bool:
    """Whether the model knows only the distances between tokens, and so takes inputs of any length."""
    return config.get("model_type") in _RELATIVE_POSITIONS


def quantization_of(config: dict[str, Any]) -> dict[str, Any]:
    """How the checkpoint is quantised; empty if it is not."""
    return dict(config.get("quantization_config") or (config.get("text_config") or {}).get("quantization_config") or {})


class Checkpoint:
    """A local folder, or a hub model as OWNER/NAME[@REVISION]. Weights download only when needed."""

    def __init__(self, source: str, may_download: bool = True) -> None:
        self.source = source
        self._may_download = may_download
        self._local = Path(source).expanduser()
        if not self._local.is_dir() and (self._local.exists() or source.startswith((".", "/", "~"))):
            raise InputError(f"{source} is not a folder. Give the folder that holds the model's config.json.")
        if members := members_in(self._local):
            raise InputError(f"{source} is a group of seeds. Name one, such as {members[0]}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Checkpoint, (self.source,)  # Another machine keeps its downloads elsewhere.

    @cached_property
    def base(self) -> "Checkpoint | None":
        """The model that this one adapts, if it is a PEFT adapter."""
        path = self._small_files / "adapter_config.json"
        if not path.exists():
            return None
        adapter = _read_config(path)
        if adapter.get("task_type") not in (None, "CAUSAL_LM", "SEQ_2_SEQ_LM") or not adapter.get(
            "base_model_name_or_path"
        ):
            raise InputError(
                f"{self.source} is not a language model's adapter with a named base. Merge it and save that."
            )
        if adapter.get("num_virtual_tokens"):
            raise InputError(
                f"{self.source} is a prompt-tuning adapter. Only those that merge, such as LoRA, are supported."
            )
        return Checkpoint(str(adapter["base_model_name_or_path"]))

    @cached_property
    def config(self) -> dict[str, Any]:
        if self.base:
            return self.base.config
        path = self._small_files / "config.json"
        if not path.exists():
            raise InputError(f"{self.source} has no config.json. Give a model saved by save_pretrained().")
        return _read_config(path)

    @cached_property
    def chat_template(self) -> str:
        """Its text, or nothing if the tokenizer has none."""
        folder = self._small_files
        if self.base and not any(folder.glob("tokenizer*")):
            return self.base.chat_template
        if (path := folder / "chat_template.jinja").exists():
            return read_bytes(path).decode(errors="replace")
        path = folder / "tokenizer_config.json"
        return str(_read_config(path).get("chat_template") or "") if path.exists() else ""

    @cached_property
    def folder(self) -> Path:
        for pattern in self._weight_patterns:
            folder = self._fetch([*_SMALL_FILES, pattern])
            if any(folder.glob(pattern)):
                return folder
        raise InputError(f"{self.source} has no weights (model.safetensors or pytorch_model.bin).")

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the weights, configuration and tokenizer, wherever they are kept."""
        weights = next(pattern for pattern in self._weight_patterns if any(self.folder.glob(pattern)))
        files = {file for pattern in [*_SMALL_FILES, weights] for file in self.folder.glob(pattern)}
        own = digest(_file_hashes([file for file in files if file.is_file()]))
        return digest(own, self.base.fingerprint) if self.base else own

    @property
    def revision(self) -> str | None:
        """The hub's commit."""
        return None if self._local.is_dir() else self.folder.name

    def count_parameters(self) -> int | None:
        """From the model as its configuration builds it, since a file may hold tied weights twice."""
        import torch
        import transformers

        kind = getattr(transformers, str((self.config.get("architectures") or [""])[0]), None)
        if self.base or not (isinstance(kind, type) and issubclass(kind, transformers.PreTrainedModel)):
            return None
        with torch.device("meta"):
            model: Any = kind(kind.config_class.from_pretrained(self.folder))  # type: ignore[union-attr]
        # T5's configuration always ties the output layer, and only loading the weights unties it again.
        if self.config.get("tie_word_embeddings") is False and (output := model.get_output_embeddings()):
            output.weight = torch.nn.Parameter(output.weight.clone())
        return int(model.num_parameters())

    @property
    def _weight_patterns(self) -> list[str]:
        return ["adapter_model.*"] if self.base else _WEIGHT_FILES

    @cached_property
    def _small_files(self) -> Path:
        return self._fetch(_SMALL_FILES)

    def _fetch(self, patterns: list[str]) -> Path:
        if self._local.is_dir():
            return self._local
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils.tqdm import tqdm

        class SlowDownloadsOnly(tqdm):
            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **{**options, "delay": 2})  # type: ignore[no-untyped-call]

        name, _, revision = self.source.partition("@")
        try:
            folder = snapshot_download(
                name,
                revision=revision or None,
                allow_patterns=patterns,
                ignore_patterns=["*/*"],
                local_files_only=not self._may_download,
                tqdm_class=SlowDownloadsOnly,
            )
        except (OSError, ValueError) as error:
            raise MissingResourceError(
                f"The model {self.source} is not a folder or a registered name, and the hub did not give it "
                f"({first_line(error)}). Check the name, your connection and, for a gated model, HF_TOKEN."
            ) from None
        return Path(folder)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(read_bytes(path)))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a JSON object: {error}.") from None


def _file_hashes(files: list[Path]) -> dict[str, str]:
    """Each file is read once. The change time cannot be set back, so a rewritten file is always noticed."""
    table = CacheTable("file hashes", str)
    stamps = {}
    for file in files:
        status = file.stat()
        stamps[file] = digest(
            str(file.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        )
    known = table.get(stamps.values())
    for file, stamp in stamps.items():
        if stamp not in known:
            with file.open("rb") as stream:
                known[stamp] = hashlib.file_digest(stream, "sha256").hexdigest()
            table.remember({stamp: known[stamp]})
    return {file.name: known[stamp] for file, stamp in stamps.items()}
