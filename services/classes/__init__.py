"""Running classes: who is coming, who came, and changes of plan."""
