"""textattack attack --attack-from-file recipes/paraphrase_flip.py --model-from-huggingface MODEL"""

from textattack_cf import ParaphraseFlip

attack = ParaphraseFlip.build
