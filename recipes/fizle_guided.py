"""textattack attack --attack-from-file recipes/fizle_guided.py --model-from-huggingface MODEL"""

from textattack_cf import FizleGuided

attack = FizleGuided.build
