"""textattack attack --attack-from-file recipes/closs.py --model MODEL"""

from textattack_cf import Closs

attack = Closs.build
