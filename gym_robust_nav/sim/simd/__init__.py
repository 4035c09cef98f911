"""Lets kernels treat eight values as one, so that they share an instruction.

The eight may be a robot's rays, a block of capsules, or a *squad* of robots. LLVM maps them to
whatever vector registers the processor has, with the same results on all.
"""
