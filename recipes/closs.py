"""textattack attack --attack-from-file recipes/closs.py --model-from-huggingface MODEL"""

from textattack_cf import Closs

attack = Closs.build
