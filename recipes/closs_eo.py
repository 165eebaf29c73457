"""textattack attack --attack-from-file recipes/closs_eo.py --model-from-huggingface MODEL"""

from textattack_cf import ClossEO

attack = ClossEO.build
