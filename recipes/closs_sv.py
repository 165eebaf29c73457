"""textattack attack --attack-from-file recipes/closs_sv.py --model-from-huggingface MODEL"""

from textattack_cf import ClossSV

attack = ClossSV.build
