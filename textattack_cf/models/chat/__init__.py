"""Chat models, on a server or on this machine, behind one interface. Start at `load_chat`."""

from textattack_cf.models.chat.choice import load_chat
from textattack_cf.models.chat.client import Answers, Chat, ChatQuery
from textattack_cf.models.chat.messages import ChatError, Question, Unusable

__all__ = ["Answers", "Chat", "ChatError", "ChatQuery", "Question", "Unusable", "load_chat"]
