"""textattack attack --attack-from-file recipes/fizle_guided.py --model MODEL"""

from textattack_cf import FizleGuided

attack = FizleGuided.build
