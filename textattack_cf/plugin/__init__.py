"""The start-up hook, and every patch to TextAttack."""
