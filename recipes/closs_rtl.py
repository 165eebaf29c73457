"""textattack attack --attack-from-file recipes/closs_rtl.py --model MODEL"""

from textattack_cf import ClossRTL

attack = ClossRTL.build
