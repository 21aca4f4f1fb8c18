"""A Hugging Face model's small files: its revision, its limits and its tokenizer. No weights are read."""

from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from jinja2 import TemplateError

from lib.llm.chat import plain_text, turns
from lib.llm.messages import Request
from lib.llm.services import SERVICES
from lib.store import digest


class Checkpoint:
    def __init__(self, model: str, revision: str | None = None) -> None:
        folder = Path(model).expanduser()
        self.is_folder = folder.is_dir()
        self.source = str(folder) if self.is_folder else model
        self._asked_revision = revision
        self._encode = lru_cache(maxsize=512)(self._tokenize)  # a prompt is measured, then asked

    @cached_property
    def revision(self) -> str:
        """The hub's commit, or a hash of a folder's listing. A model already downloaded needs no network."""
        if self.is_folder:
            files = {file.name: file.stat() for file in sorted(Path(self.source).iterdir()) if file.is_file()}
            return digest([(name, stat.st_size, stat.st_mtime_ns) for name, stat in files.items()])
        try:
            config = try_to_load_from_cache(self.source, "config.json", revision=self._asked_revision)
            if not isinstance(config, str):
                config = hf_hub_download(self.source, "config.json", revision=self._asked_revision)
        except Exception as error:  # the hub's errors share no base class
            raise OSError(
                f"{self.source} is not a folder, and the Hugging Face hub did not give it "
                f"({type(error).__name__}). Check the name, the network and, for a gated model, HF_TOKEN. "
                f"A service's model is named SERVICE:MODEL, with one of {', '.join(SERVICES)}."
            ) from error
        return Path(config).parent.name

    def load(self, kind: Any, **settings: Any) -> Any:
        """`kind.from_pretrained` at our revision."""
        return kind.from_pretrained(
            self.source, revision=None if self.is_folder else self.revision, **settings
        )

    @cached_property
    def config(self) -> Any:
        from transformers import AutoConfig

        return self.load(AutoConfig).get_text_config()

    @property
    def context_tokens(self) -> int | None:
        return getattr(self.config, "max_position_embeddings", None)  # Mamba and BLOOM name no limit

    @cached_property
    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        return self.load(AutoTokenizer)

    def render(self, request: Request) -> str:
        if not request.chat:
            return plain_text(request)
        if not self.tokenizer.chat_template:
            raise ValueError(f"{self.source} has no chat template. Use an instruction-tuned model.")
        render = partial(self.tokenizer.apply_chat_template, tokenize=False, add_generation_prompt=True)
        try:
            return render(turns(request))
        except TemplateError:  # how a template says that it has no system role
            return render(turns(request, system_role=False))

    def prompt(self, request: Request) -> list[int]:
        return self._encode(self.render(request), not request.chat)  # templates add special tokens

    def encode(self, text: str) -> list[int]:
        return self._encode(text, False)

    def continuation(self, text: str, addition: str) -> list[int]:
        """The tokens of `addition` after `text`. Alone, some tokenizers would put a space before it."""
        end = text[-32:]
        before, after = self.encode(end), self.encode(end + addition)
        return after[len(before) :] if after[: len(before)] == before else self.encode(addition)

    def _tokenize(self, text: str, with_marks: bool) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=with_marks, verbose=False)
