"""Choosing between a chat model on a server and one on this machine."""

from __future__ import annotations

import os

from textattack_cf.models.chat.client import Chat
from textattack_cf.models.chat.messages import Backend
from textattack_cf.options.rewrite import DEFAULT_LLM, ChatOptions


def load_chat(options: ChatOptions) -> Chat:
    """Return the chat model of these options. It is local unless the user asked for a server."""
    model = options.llm or DEFAULT_LLM
    if not wants_server(options):
        return Chat(model, _local_backend(model, options), options)
    from textattack_cf.models.chat.remote import RemoteBackend

    return Chat(model, RemoteBackend(model, options), options)


def _local_backend(model: str, options: ChatOptions) -> Backend:
    """Load a model on this machine. The import is here because it brings in torch."""
    from textattack_cf.models.chat.local import LocalBackend

    return LocalBackend(model, options)


def wants_server(options: ChatOptions) -> bool:
    """Test whether the options and the `OPENAI_*` variables ask for a model on a server."""
    if options.backend != "auto":
        return options.backend == "openai"
    model = str(options.llm)
    if options.llm is None or os.path.isdir(os.path.expanduser(model)):
        return False
    if os.environ.get("OPENAI_BASE_URL", "").strip():
        return True
    # A name with a slash is a hub id, and a key left in the environment is no request to use it.
    return bool(os.environ.get("OPENAI_API_KEY", "").strip()) and "/" not in model
