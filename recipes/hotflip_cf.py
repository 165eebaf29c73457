"""textattack attack --attack-from-file recipes/hotflip_cf.py --model MODEL"""

from textattack_cf import HotFlipCF

attack = HotFlipCF.build
