"""What goes into a fit: checked rows, their scaling, and the user's kernel."""
