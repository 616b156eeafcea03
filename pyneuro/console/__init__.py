"""What the commands and the prompt have in common. Importing it loads neither torch nor Prolog."""
