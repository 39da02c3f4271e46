"""The colours of files and notebooks. The workbench's style sheet repaints the same shapes by class."""

PAPER = "#ffffff"
INK = "#1d2733"
MUTED = "#5d6b7a"
BORDER = "#c5ced8"
LINK = "#8d9aa9"
TRACK = "#f1f4f7"
BAR = "#9cc3ee"
OBSERVED_BAR = "#f4c877"
OBSERVED_BORDER = "#c2830e"
FADED = 0.3  # the opacity of what a derivation ignores
HEADS = {"chance": "#e9eef4", "definition": "#e9eef4", "choice": "#d5eedd", "utility": "#ebdff6"}
