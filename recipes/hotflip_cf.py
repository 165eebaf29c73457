"""textattack attack --attack-from-file recipes/hotflip_cf.py --model-from-huggingface MODEL"""

from textattack_cf import HotFlipCF

attack = HotFlipCF.build
