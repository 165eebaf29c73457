"""textattack attack --attack-from-file recipes/polyjuice.py --model-from-huggingface MODEL"""

from textattack_cf import Polyjuice

attack = Polyjuice.build
