"""What the user asked for: one flat, validated config behind YAML, flags, Python and forms."""

from eigenflow.config.fields import Rule, Scaler, Task
from eigenflow.config.settings import Config, Matrix, Monitor

__all__ = ["Config", "Matrix", "Monitor", "Rule", "Scaler", "Task"]
