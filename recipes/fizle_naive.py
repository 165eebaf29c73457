"""textattack attack --attack-from-file recipes/fizle_naive.py --model-from-huggingface MODEL"""

from textattack_cf import FizleNaive

attack = FizleNaive.build
