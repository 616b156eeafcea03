"""Training in several processes, which torchrun starts. A lone process is a group of one."""

from pyneuro.distributed.gradients import backward, share_weights
from pyneuro.distributed.sharded import ShardedGraph, ground
from pyneuro.ranks import rank, size

__all__ = ["ShardedGraph", "backward", "ground", "rank", "share_weights", "size"]
