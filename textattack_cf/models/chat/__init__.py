"""Chat models, on a server or on this machine, behind one interface."""

from textattack_cf.models.chat.choice import load_chat
from textattack_cf.models.chat.client import Answers, Chat, ChatQuery, Clock
from textattack_cf.models.chat.escaping import defuse, escape_markup
from textattack_cf.models.chat.messages import ChatError, Question, Reply, Unusable

__all__ = [
    "Answers",
    "Chat",
    "ChatError",
    "ChatQuery",
    "Clock",
    "Question",
    "Reply",
    "Unusable",
    "defuse",
    "escape_markup",
    "load_chat",
]
