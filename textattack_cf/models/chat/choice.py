"""Which back end the options and the environment ask for."""

from __future__ import annotations

import os

from textattack_cf.models.chat.client import Chat
from textattack_cf.models.chat.messages import Backend
from textattack_cf.options.rewrite import DEFAULT_LLM, ChatOptions


def load_chat(options: ChatOptions) -> Chat:
    """The chat model of these options. Texts leave the machine only if the user asked for that."""
    model = options.llm or DEFAULT_LLM
    backend = _remote_backend if wants_server(options) else _local_backend
    return Chat(model, backend(model, options), options)


def _remote_backend(model: str, options: ChatOptions) -> Backend:
    from textattack_cf.models.chat.remote import RemoteBackend

    return RemoteBackend(model, options)


def _local_backend(model: str, options: ChatOptions) -> Backend:
    from textattack_cf.models.chat.local import LocalBackend

    return LocalBackend(model, options)


def wants_server(options: ChatOptions) -> bool:
    if options.backend != "auto":
        return options.backend == "openai"
    model = str(options.llm)
    if options.llm is None or os.path.isdir(os.path.expanduser(model)):
        return False
    if os.environ.get("OPENAI_BASE_URL", "").strip():
        return True
    # A name with a slash is a hub id, and a key left in the environment is no request to use it.
    return bool(os.environ.get("OPENAI_API_KEY", "").strip()) and "/" not in model
