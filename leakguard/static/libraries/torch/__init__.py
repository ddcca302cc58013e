"""PyTorch and Lightning."""

from leakguard.static.libraries.torch import lightning, loaders, modules
from leakguard.static.libraries.torch.table import names

__all__ = ["lightning", "loaders", "modules", "names"]
