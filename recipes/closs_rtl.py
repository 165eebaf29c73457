"""textattack attack --attack-from-file recipes/closs_rtl.py --model-from-huggingface MODEL"""

from textattack_cf import ClossRTL

attack = ClossRTL.build
