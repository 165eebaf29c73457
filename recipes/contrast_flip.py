"""textattack attack --attack-from-file recipes/contrast_flip.py --model-from-huggingface MODEL"""

from textattack_cf import ContrastFlip

attack = ContrastFlip.build
