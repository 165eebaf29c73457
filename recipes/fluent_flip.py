"""textattack attack --attack-from-file recipes/fluent_flip.py --model-from-huggingface MODEL"""

from textattack_cf import FluentFlip

attack = FluentFlip.build
